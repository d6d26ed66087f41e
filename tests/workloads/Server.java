// SPDX-License-Identifier: MIT
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** With no arguments, Jetty serves a table and prints its port. With PORT COUNT, this is its client. */
public class Server extends AbstractHandler {
  static String escape(String text) {
    return text.replace("&", "&amp;").replace("<", "&lt;");
  }

  static String renderRow(String name, int number) {
    return String.format("<tr><td>%s<td>%d", escape(name), number);
  }

  @Override
  public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    PrintWriter out = response.getWriter();
    for (int i = 0; i < 50; i++) out.println(renderRow(request.getParameter("name"), i));
    base.setHandled(true);
  }

  static void load(String port, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      URI page = URI.create("http://127.0.0.1:" + port + "/?name=a%3Cb" + i);
      try (InputStream body = page.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
        body.readAllBytes();
      }
    }
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      load(args[0], Integer.parseInt(args[1]));
      return;
    }
    var jetty = new org.eclipse.jetty.server.Server(new InetSocketAddress("127.0.0.1", 0));
    jetty.setHandler(new Server());
    jetty.start();
    System.out.println(jetty.getURI().getPort());
  }
}
