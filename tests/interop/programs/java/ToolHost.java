import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs Kafka's tools one after another in one JVM, since starting one takes longer than most tools.
 *
 * <p>Each line of standard input holds, between tabs, a file for the tool's output, a file for its
 * errors, its class and its arguments. The answer is a line with its exit status.
 */
final class ToolHost {
    private static int run(String tool, String[] arguments) {
        // A tool can catch what stands in for its exit, and then exit again as if it had failed.
        var firstStatus = new AtomicReference<Integer>();
        Exit.setExitProcedure((status, message) -> {
            firstStatus.compareAndSet(null, status);
            throw new Error("exit " + status);
        });
        try {
            Class.forName(tool).getMethod("main", String[].class).invoke(null, (Object) arguments);
            firstStatus.compareAndSet(null, 0);
        } catch (ReflectiveOperationException failure) {
            if (firstStatus.compareAndSet(null, 1)) {
                failure.printStackTrace();
            }
        }
        return firstStatus.get();
    }

    public static void main(String[] unused) throws IOException {
        PrintStream answers = System.out;
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            String[] fields = line.split("\t", -1);
            int status;
            try (var output = new PrintStream(fields[0]); var errors = new PrintStream(fields[1])) {
                System.setOut(output);
                System.setErr(errors);
                status = run(fields[2], Arrays.copyOfRange(fields, 3, fields.length));
            }
            answers.println(status);
        }
    }
}
