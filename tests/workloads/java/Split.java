// SPDX-License-Identifier: MIT
package demo;

/** Spends three times as long under heavy() as under light(). The JIT inlines both in round(). */
public class Split {
  static long sink;

  static long work(long seed, int steps) {
    for (int i = 0; i < steps; i++) seed = (seed ^ seed >>> 29) * 0x9e3779b97f4a7c15L + i;
    return seed;
  }

  static long heavy(long seed) {
    return work(seed, 3000);
  }

  static long light(long seed) {
    return work(seed, 1000);
  }

  static void round() {
    sink = light(heavy(sink));
  }

  public static void main(String[] args) {
    for (int i = 0; i < 30000; i++) round();
    System.out.println("warm");
    while (true) round();
  }
}
