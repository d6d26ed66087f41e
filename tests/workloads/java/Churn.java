// SPDX-License-Identifier: MIT
package demo;

import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

/**
 * Loads, compiles, deoptimizes and unloads one class after another. They are all of one size, so
 * each gets the addresses of an earlier one. Class number N is Gen_N, with the method run_N, and is
 * called through as many frames of via() as N % 13 + 1. A stale name breaks that pattern.
 */
public class Churn {
  static class Loader extends ClassLoader {
    Class<?> define(byte[] bytes) {
      return defineClass(null, bytes, 0, bytes.length);
    }
  }

  public static int rare;
  static int sink;

  static void via(int depth, IntUnaryOperator generated) {
    if (depth > 0) {
      via(depth - 1, generated);
      return;
    }
    for (int i = 0; i < 8000; i++) {
      rare = i / 7900;
      sink = generated.applyAsInt(sink);
    }
  }

  public static void main(String[] args) throws Exception {
    byte[] bytes = Churn.class.getResourceAsStream("Gen_00000.class").readAllBytes();
    String template = new String(bytes, StandardCharsets.ISO_8859_1);

    for (int number = 1; number < 100000; number++) {
      String copy = template.replace("_00000", "_" + Integer.toString(100000 + number).substring(1));
      Class<?> loaded = new Loader().define(copy.getBytes(StandardCharsets.ISO_8859_1));
      via(number % 13, (IntUnaryOperator) loaded.getConstructor().newInstance());
      if (number % 4 == 0) System.gc();
    }
  }
}
