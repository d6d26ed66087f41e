// SPDX-License-Identifier: MIT
package demo;

/** Two threads take turns to sleep with one lock held. A third waits for good. */
public class Contended {
  static final Object lock = new Object();

  static void pause(long milliseconds) {
    try {
      Thread.sleep(milliseconds);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  static void update() {
    synchronized (lock) {
      pause(20);
    }
  }

  static void serve() {
    while (true) {
      update();
      pause(1);
    }
  }

  static synchronized void stuck() {}

  public static synchronized void main(String[] args) {
    new Thread(Contended::stuck, "stuck").start();
    new Thread(Contended::serve, "server").start();
    serve();
  }
}
