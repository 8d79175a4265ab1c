package bench;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** An empty schema, given as mysql://user:password@host:port/schema. */
record Mysql(String place, String user, String password) {
  static Mysql parse(String url) {
    URI uri = URI.create(url);
    String[] account = uri.getUserInfo().split(":", 2);
    String place = "//" + uri.getHost() + ":" + (uri.getPort() < 0 ? 3306 : uri.getPort()) + uri.getPath();
    return new Mysql(place, account[0], account.length > 1 ? account[1] : "");
  }

  String jdbcUrl(String driver, String options) {
    return "jdbc:" + driver + ":" + place + "?allowPublicKeyRetrieval=true&useSSL=false&" + options;
  }

  Connection connect() throws SQLException {
    return DriverManager.getConnection(jdbcUrl("mariadb", "allowMultiQueries=true"), user, password);
  }

  void runScript(String script) throws SQLException {
    try (Connection connection = connect(); Statement statement = connection.createStatement()) {
      statement.execute(script);
    }
  }

  static long count(Connection connection, String table) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SELECT COUNT(*) FROM " + table)) {
      rows.next();
      return rows.getLong(1);
    }
  }
}
