import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.TimeWindows;

/**
 * A Kafka Streams application, for scripts/drill exactly-once: Orders INPUT OUTPUT NAME=VALUE...
 *
 * <p>An input is "order ID TIME CUSTOMER" or "payment ID TIME". A payment is joined to its order if
 * their times are close, and such sales are counted by customer and window of time. OUTPUT gets each
 * sale and each new count.
 */
final class Orders {
    private static final Duration JOIN_SPAN = Duration.ofSeconds(2);
    private static final Duration WINDOW = Duration.ofSeconds(10);

    // No record is ever too late, so the result does not depend on the order of the work.
    private static final Duration GRACE = Duration.ofHours(12);

    private record Event(String kind, String id, long time, String customer) {
        static Event of(Object line) {
            String[] words = Arrays.copyOf(line.toString().split(" "), 4);
            return new Event(words[0], words[1], Long.parseLong(words[2]), words[3]);
        }
    }

    private static KStream<String, String> byId(KStream<String, String> events, String kind) {
        return events.filter((key, line) -> Event.of(line).kind().equals(kind))
            .selectKey((key, line) -> Event.of(line).id());
    }

    private static Topology topology(String input, String output) {
        var builder = new StreamsBuilder();
        KStream<String, String> events = builder.stream(
            input, Consumed.with((record, previous) -> Event.of(record.value()).time()));

        KStream<String, String> sales = byId(events, "order")
            .join(byId(events, "payment"),
                (order, payment) -> List.of(Event.of(order), Event.of(payment)),
                JoinWindows.ofTimeDifferenceAndGrace(JOIN_SPAN, GRACE))
            .map((id, pair) ->
                KeyValue.pair("sale " + id + " " + pair.get(1).time(), pair.get(0).customer()));
        sales.to(output);

        sales.groupBy((sale, customer) -> customer)
            .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
            .count()
            .toStream((window, count) -> "count " + window.key() + " " + window.window().start())
            .mapValues(count -> count.toString())
            .to(output);
        return builder.build();
    }

    public static void main(String[] arguments) {
        var settings = Settings.from(arguments, 2);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        var streams = new KafkaStreams(topology(arguments[0], arguments[1]), settings);
        streams.setUncaughtExceptionHandler(failure -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.start();
    }
}
