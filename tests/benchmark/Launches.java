import java.util.Scanner;
import sample.Gpu;

/** For each number on standard input, prints the seconds that so many empty launches take through JNI. */
public final class Launches {
  // About as deep as a Spark task's stack.
  private static final int FRAMES = 30;

  private static void launchBelow(int frames, long launches) {
    if (frames > 0) {
      launchBelow(frames - 1, launches);
      return;
    }
    for (long done = 0; done < launches; ++done) Gpu.launchEmpty();
  }

  public static void main(String[] arguments) {
    for (Scanner requests = new Scanner(System.in); requests.hasNextLong(); ) {
      long launches = requests.nextLong();
      long started = System.nanoTime();
      launchBelow(FRAMES, launches);
      Gpu.synchronize();
      System.out.println((System.nanoTime() - started) / 1e9);
    }
  }
}
