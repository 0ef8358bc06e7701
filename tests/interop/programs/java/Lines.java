import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's own client behind the line protocol of tests/interop/clients.py. */
final class Lines {
    private static volatile boolean isStopping;

    private static Stream<String> input() {
        return new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines();
    }

    private static void send(String topic, Properties settings) {
        var text = new StringSerializer();
        try (var producer = new KafkaProducer<>(settings, text, text)) {
            input().forEach(value ->
                producer.send(new ProducerRecord<>(topic, value, value), (written, error) -> {
                    if (error != null) {
                        System.out.println(value);
                    }
                }));
        }
    }

    private static void transact(String topic, Properties settings) {
        var text = new StringSerializer();
        try (var producer = new KafkaProducer<>(settings, text, text)) {
            producer.initTransactions();
            input().forEach(line -> {
                switch (line) {
                    case "begin" -> producer.beginTransaction();
                    case "commit" -> producer.commitTransaction();
                    case "abort" -> producer.abortTransaction();
                    case "flush" -> producer.flush();
                    default -> producer.send(new ProducerRecord<>(topic, line, line));
                }
                System.out.println(line);
            });
        }
    }

    private static void follow(String topic, Properties settings) {
        var hasLeft = new CompletableFuture<Void>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            isStopping = true;
            hasLeft.join();
        }));
        var text = new StringDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, text, text)) {
            consumer.subscribe(List.of(topic));
            while (!isStopping) {
                consumer.poll(Duration.ofMillis(200)).forEach(r -> System.out.println(r.value()));
            }
        } finally {
            hasLeft.complete(null);
        }
    }

    public static void main(String[] arguments) {
        var settings = Settings.from(arguments, 2);
        switch (arguments[0]) {
            case "send" -> send(arguments[1], settings);
            case "transact" -> transact(arguments[1], settings);
            case "follow" -> follow(arguments[1], settings);
            default -> throw new IllegalArgumentException("no such verb: " + arguments[0]);
        }
    }
}
