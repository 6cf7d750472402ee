package shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.logging.log4j.LogManager;
import org.slf4j.LoggerFactory;

/** A web shop with an N+1 query, a crash and a slow page. It holds no OpenTelemetry code. */
public final class Shop {
  private static final org.slf4j.Logger LOGBACK = LoggerFactory.getLogger("shop.orders");
  private static final org.apache.logging.log4j.Logger LOG4J = LogManager.getLogger("shop.audit");
  private static final ExecutorService WORKER =
      Executors.newSingleThreadExecutor(task -> new Thread(task, "audit-worker"));

  /** Takes the port to listen on; 0 picks a free one. */
  public static void main(String[] arguments) throws IOException, SQLException {
    try (var database = connect(); var statement = database.createStatement()) {
      statement.execute("create table orders as select x id from system_range(1, 5)");
      statement.execute("create table items as select x id, mod(x, 5) + 1 order_id"
          + " from system_range(1, 20)");
      statement.execute("create table audit (note varchar)");
      statement.execute("create alias pause for 'java.lang.Thread.sleep(long)'");
    }
    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
    var server = HttpServer.create(address, 0);
    server.createContext("/orders", Shop::listOrders);
    server.createContext("/refund", Shop::refund);
    server.createContext("/report", Shop::report);
    server.start();
    System.out.println("Listening on port " + server.getAddress().getPort());
  }

  private static Connection connect() throws SQLException {
    return DriverManager.getConnection("jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1");
  }

  private static void listOrders(HttpExchange exchange) throws IOException {
    LOGBACK.info("Listing orders");
    try (exchange; var database = connect()) {
      int items = 0;
      for (int order : orderIds(database)) {
        items += countItems(database, order);
      }
      WORKER.submit(Shop::audit).get();
      LOGBACK.error("Receipt not sent", new IllegalStateException("mail is down"));
      byte[] body = (items + " items\n").getBytes(StandardCharsets.UTF_8);
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    } catch (SQLException | InterruptedException | ExecutionException error) {
      throw new IOException(error);
    }
  }

  private static void refund(HttpExchange exchange) throws IOException {
    try (var database = connect(); var statement = database.createStatement()) {
      statement.execute("select * from refunds");
    } catch (SQLException error) {
      throw new IllegalStateException("refund failed", error);
    }
  }

  private static void report(HttpExchange exchange) throws IOException {
    try (exchange; var database = connect(); var statement = database.createStatement()) {
      statement.execute("call pause(1500)");
      exchange.sendResponseHeaders(204, -1);
    } catch (SQLException error) {
      throw new IOException(error);
    }
  }

  private static List<Integer> orderIds(Connection database) throws SQLException {
    var ids = new ArrayList<Integer>();
    try (var query = database.prepareStatement("select id from orders order by id");
        var rows = query.executeQuery()) {
      while (rows.next()) {
        ids.add(rows.getInt(1));
      }
    }
    return ids;
  }

  /** One query for each order, where one join would do. */
  private static int countItems(Connection database, int order) throws SQLException {
    try (var query = database.prepareStatement("select count(*) from items where order_id = ?")) {
      query.setInt(1, order);
      try (var rows = query.executeQuery()) {
        rows.next();
        return rows.getInt(1);
      }
    }
  }

  private static int audit() throws SQLException {
    LOG4J.warn("Auditing with password=correct-horse-7");
    try (var database = connect(); var statement = database.createStatement()) {
      return statement.executeUpdate("insert into audit (note) values ('orders listed')");
    }
  }
}
