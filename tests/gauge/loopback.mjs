// server-everything has no setting for its address, and listens on every interface.
// Loaded before it, this binds each listener to a free loopback port, and prints the port.
import net from "node:net";

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`port ${this.address().port}`));
};
