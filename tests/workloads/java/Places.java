// SPDX-License-Identifier: MIT
package demo;

import java.lang.reflect.Method;

/** Calls touch(), which takes one page fault, once from each of several kinds of stack. */
public class Places {
  static native void touch();

  /** Calls back fromC(). */
  static native void throughC();

  static void fromC() {
    touch();
  }

  static void interpreted() {
    touch();
  }

  static void größe() {
    touch();
  }

  static void recurse(int depth) {
    if (depth > 1) recurse(depth - 1);
    else touch();
  }

  static void inner() {
    touch();
  }

  static void middle() {
    inner();
  }

  /** After 200 calls C1 compiles this, with the others inlined in it. */
  static void compiled() {
    middle();
  }

  static void inThread() {
    touch();
  }

  static void inVirtualThread() {
    touch();
    Thread.yield();
    afterYield();
  }

  static void afterYield() {
    touch();
  }

  public static void main(String[] args) throws Exception {
    System.load(args[0]);
    if (args.length > 1) {
      System.out.println("ready");
      Thread.sleep(Long.MAX_VALUE);
    }
    interpreted();
    throughC();
    größe();
    recurse(200);
    for (int i = 0; i < 400; i++) compiled();

    Thread thread = new Thread(Places::inThread);
    thread.start();
    thread.join();
    if (Runtime.version().feature() >= 21) {
      Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
      ((Thread) start.invoke(null, (Runnable) Places::inVirtualThread)).join();
    }
  }
}
