// SPDX-License-Identifier: MIT
package demo;

import java.util.Arrays;

/** Spends its time in prologues, epilogues, stubs, intrinsics, allocation and exceptions. */
public class Calls {
  interface Step {
    int apply(int value);
  }

  record Add() implements Step {
    public int apply(int value) {
      return value + 1;
    }
  }

  record Shift() implements Step {
    public int apply(int value) {
      return value >> 1;
    }
  }

  record Flip() implements Step {
    public int apply(int value) {
      return ~value;
    }
  }

  static final Step[] steps = {new Add(), new Shift(), new Flip()};
  static byte[] bytes = new byte[4096];
  static String text = "a<b", word = "<b", other = "a<c";
  static int sink;

  static void dispatch() {
    for (int i = 0; i < 300; i++) sink = steps[i % 3].apply(sink);
  }

  static int fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  }

  static void copy() {
    bytes = Arrays.copyOf(bytes, bytes.length);
  }

  static void search() {
    for (int i = 0; i < 20; i++) sink += text.indexOf(word) + text.compareTo(other);
  }

  static void fail() {
    try {
      sink += Integer.parseInt("x");
    } catch (NumberFormatException e) {
      sink++;
    }
  }

  static void round(int number) {
    dispatch();
    sink += fib(12) + (int) System.nanoTime();
    copy();
    search();
    if (number % 8 == 0) fail();
  }

  public static void main(String[] args) {
    for (int i = 0; ; i++) round(i);
  }
}
