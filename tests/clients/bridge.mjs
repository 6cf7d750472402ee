// Lets the tests call the official TypeScript SDK's client.
//
//     node bridge.mjs SDK_FOLDER COMMAND [ARGUMENT ...]
//
// Each line of input is {method, params}, naming a method of the client. Each line of output holds
// its result or error, the progress it saw, and anything that the SDK complained of meanwhile.
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [folder, command, ...args] = process.argv.slice(2);
const require = createRequire(join(folder, "package.json"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const Ajv = require("ajv/dist/2020");

const client = new Client({ name: "bridge", version: "1" }, { enforceStrictCapabilities: true });
const complaints = [];
client.onerror = (error) => complaints.push(String(error));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

// Some clients check arguments against the schema before they send them.
const ajv = new Ajv({ strict: true });
const { tools } = await client.listTools();
const accepts = new Map(tools.map((tool) => [tool.name, ajv.compile(tool.inputSchema)]));

async function answer({ method, params, cancelOnProgress }) {
  const progress = [];
  const abort = new AbortController();
  const onprogress = (step) => {
    progress.push(step);
    if (cancelOnProgress) abort.abort();
  };
  try {
    if (method !== "callTool") return { result: await client[method](params) };
    const valid = accepts.get(params.name)?.(params.arguments ?? {});
    const result = await client.callTool(params, undefined, { onprogress, signal: abort.signal });
    return { result, progress, valid };
  } catch (error) {
    return { error: { code: error.code, message: error.message } };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify({ ...(await answer(JSON.parse(line))), complaints: complaints.splice(0) }));
}
await client.close();
