package standin;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Uses the stand-in from a JVM: {@code java -jar stand_in.jar count N}, {@code emptying FILE} or {@code fault}. */
public final class Job {
  // As in cuDF, the library comes out of the jar, and its file is gone before the first call.
  static {
    try (InputStream packed = Job.class.getResourceAsStream("libstand_in_jni.so")) {
      Path copy = Files.createTempFile("stand_in_jni", ".so");
      Files.copy(packed, copy, StandardCopyOption.REPLACE_EXISTING);
      System.load(copy.toString());
      Files.delete(copy);
    } catch (IOException problem) {
      throw new UncheckedIOException(problem);
    }
  }

  private Job() {}

  private static native long count(long launches);

  private static native int fault();

  /** Launches a kernel for each row, and throws unless all ran. */
  public static long countRows(long rows) {
    long counted = count(rows);
    if (counted != rows) {
      throw new IllegalStateException("the GPU counted " + counted + " of " + rows + " rows");
    }
    return counted;
  }

  /** Launches a kernel that faults, and gives the error. */
  public static int gatherFreedColumn() {
    return fault();
  }

  /** Empties the file between launches. Then it meets a SIGBUS of its own, which the JVM must catch. */
  private static void empty(Path trace) throws IOException {
    countRows(10);
    Files.write(trace, new byte[0]);
    System.out.println("counted " + countRows(10));
    try (FileChannel own = FileChannel.open(Files.createTempFile("own", ""), READ, WRITE, DELETE_ON_CLOSE)) {
      MappedByteBuffer bytes = own.map(FileChannel.MapMode.READ_WRITE, 0, 4096);
      own.truncate(0);
      System.out.println("read " + bytes.get(0));
    } catch (InternalError expected) {
      System.out.println("caught its own bus error");
    }
  }

  public static void main(String[] arguments) throws IOException {
    if (arguments[0].equals("emptying")) {
      empty(Path.of(arguments[1]));
      return;
    }
    if (arguments[0].equals("fault")) {
      System.out.println("result " + gatherFreedColumn());
      System.exit(1);
    }
    System.out.println("counted " + countRows(Long.parseLong(arguments[1])));
  }
}
