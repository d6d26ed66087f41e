// SPDX-License-Identifier: MIT
import java.util.TreeMap;

/** Compiled Java and the collector, for as many seconds as the argument says. */
public class Work {
  static int fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  public static void main(String[] args) {
    long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(args[0]));
    while (System.nanoTime() < end) {
      TreeMap<String, Integer> rows = new TreeMap<>();
      for (int i = 0; i < 2000; i++) rows.put("row" + i, fib(i % 18));
    }
  }
}
