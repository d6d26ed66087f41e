// SPDX-License-Identifier: MIT
// java Deadlock WORKERS: two threads deadlock beside idle workers, one of them deep in recursion.
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;

public class Deadlock {
    static final Object left = new Object(), right = new Object();
    static final Phaser eachHoldsOne = new Phaser(2);

    static void takeBoth(Object first, Object second) {
        synchronized (first) {
            eachHoldsOne.arriveAndAwaitAdvance();
            synchronized (second) {
                System.exit(1);
            }
        }
    }

    static void leftThenRight() {
        takeBoth(left, right);
    }

    static void rightThenLeft(int levels) {
        if (levels > 1)
            rightThenLeft(levels - 1);
        else
            takeBoth(right, left);
    }

    static void waitForWork() {
        new Semaphore(0).acquireUninterruptibly();
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++)
            new Thread(Deadlock::waitForWork, "worker").start();
        new Thread(Deadlock::leftThenRight, "left").start();
        new Thread(() -> rightThenLeft(300), "right").start();
    }
}
