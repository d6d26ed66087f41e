// SPDX-License-Identifier: MIT
package demo;

import java.util.function.IntUnaryOperator;

/** The template of the classes that Churn makes. */
public class Gen_00000 implements IntUnaryOperator {
  static int run_00000(int value) {
    for (int i = 0; i < 200; i++) value = value * 31 + (value >>> 7);
    // C2 has never seen this branch taken, so taking it deoptimizes the method.
    return Churn.rare == 0 ? value : -value;
  }

  public int applyAsInt(int value) {
    return run_00000(value);
  }
}
