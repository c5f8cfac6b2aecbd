package sample;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;

/**
 * Sixteen task threads share a GPU, as in a Spark executor, and one decodes a page at a corrupt offset.
 * The argument says what the others do meanwhile, "idle" or "busy"; with "--mended" the offset is right.
 */
public final class Executor {
  private static final int TASKS = 16;
  private static final int UNLUCKY_TASK = 11;
  private static final int CORRUPT_OFFSET = Integer.MIN_VALUE;
  private static final int FATAL_ERROR_EXIT_CODE = 20;

  private final String mode;
  private final Phaser started = new Phaser(TASKS);
  private volatile boolean decoded;
  private volatile boolean failed;

  private Executor(String mode) {
    this.mode = mode;
  }

  private void scan(long page, int milliseconds) {
    Gpu.scanPage(page, milliseconds);
    Gpu.synchronize();
  }

  private void readDictionaryPage(long page) {
    try {
      Gpu.decodePage(page, mode.equals("--mended") ? 0 : CORRUPT_OFFSET);
      Gpu.synchronize();
    } finally {
      decoded = true;
    }
  }

  private void runTask(int task) {
    try {
      long page = Gpu.allocatePage();
      scan(page, 0);
      started.arriveAndAwaitAdvance();
      if (task == UNLUCKY_TASK) readDictionaryPage(page);
      // Many short kernels, because streams share hardware queues and one long kernel could hold up the fault.
      while (!mode.equals("idle") && !decoded && !failed) scan(page, 20 + task);
    } catch (IllegalStateException error) {
      System.err.println("task " + task + ": " + error.getMessage());
      failed = true;
      started.forceTermination();
    }
  }

  private static Thread daemon(Runnable work) {
    Thread thread = new Thread(work);
    thread.setDaemon(true);
    return thread;
  }

  private boolean run() throws ExecutionException, InterruptedException {
    List<Callable<Object>> tasks = new ArrayList<>();
    for (int index = 0; index < TASKS; ++index) {
      int task = index;
      tasks.add(Executors.callable(() -> runTask(task)));
    }
    // These threads never end: one that does so after a fault can hang in the driver, recorded or not.
    ExecutorService pool = Executors.newFixedThreadPool(TASKS, Executor::daemon);
    for (Future<Object> task : pool.invokeAll(tasks)) task.get();
    return decoded && !failed;
  }

  public static void main(String[] arguments) throws ExecutionException, InterruptedException {
    if (arguments.length != 1 || !List.of("idle", "busy", "--mended").contains(arguments[0])) {
      System.err.println("usage: sample.Executor idle|busy|--mended");
      System.exit(2);
    }
    boolean right = new Executor(arguments[0]).run();
    System.out.println(right ? "PASS" : "FAIL");
    System.exit(right ? 0 : FATAL_ERROR_EXIT_CODE);
  }
}
