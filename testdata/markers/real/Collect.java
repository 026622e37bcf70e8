// Asks for five collections, and prints how many full ones the JVM has made.
import java.lang.management.ManagementFactory;

public class Collect {
    public static void main(String[] args) {
        for (int i = 0; i < 5; i++) System.gc();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans())
            if (collector.getName().equals("MarkSweepCompact")) System.out.println(collector.getCollectionCount());
    }
}
