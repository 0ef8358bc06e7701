import java.util.List;
import java.util.Properties;

/** The NAME=VALUE arguments that end a command line. */
final class Settings {
    static Properties from(String[] arguments, int first) {
        var settings = new Properties();
        for (String pair : List.of(arguments).subList(first, arguments.length)) {
            String[] parts = pair.split("=", 2);
            settings.setProperty(parts[0], parts[1]);
        }
        return settings;
    }
}
