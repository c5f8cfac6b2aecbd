package sample;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Work on the calling thread's own stream. A CUDA error is thrown as an IllegalStateException. */
public final class Gpu {
  // As cuDF does, this loads a temporary copy of the library and deletes it at once.
  static {
    try {
      Path jar = Path.of(Gpu.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      Path copy = Files.createTempFile("executor", ".so");
      try {
        Files.copy(jar.resolveSibling("libexecutor.so"), copy, StandardCopyOption.REPLACE_EXISTING);
        System.load(copy.toString());
      } finally {
        Files.delete(copy);
      }
    } catch (IOException | URISyntaxException problem) {
      throw new ExceptionInInitializerError(problem);
    }
  }

  private Gpu() {}

  /** Returns the address of a page on the device. */
  public static native long allocatePage();

  public static native void scanPage(long page, int milliseconds);

  public static native void decodePage(long page, int offset);

  public static native void launchEmpty();

  public static native void synchronize();
}
