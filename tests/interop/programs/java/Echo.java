import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Sends a record, reads it in a group, and commits: Echo TOPIC VALUE NAME=VALUE...
 *
 * <p>With a transactional id, it sends and commits in transactions. It throws what the client
 * throws, and leaves nothing running, so ToolHost can run it many times.
 */
public final class Echo {
    private Echo() {}

    public static void main(String[] arguments) throws ExecutionException, InterruptedException {
        String topic = arguments[0];
        String value = arguments[1];
        Properties settings = Settings.from(arguments, 2);
        boolean isTransactional = settings.containsKey("transactional.id");
        System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls",
            settings.getProperty("sasl.oauthbearer.token.endpoint.url", ""));

        var out = new StringSerializer();
        var in = new StringDeserializer();
        try (var producer = new KafkaProducer<>(settings, out, out);
             var consumer = new KafkaConsumer<>(settings, in, in)) {
            if (isTransactional) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            producer.send(new ProducerRecord<>(topic, value, value)).get();
            if (isTransactional) {
                producer.commitTransaction();
            }

            consumer.subscribe(List.of(topic));
            for (boolean hasCome = false; !hasCome; ) {
                var records = consumer.poll(Duration.ofMillis(200));
                for (var record : records) {
                    hasCome |= record.value().equals(value);
                }
                if (hasCome && isTransactional) {
                    producer.beginTransaction();
                    producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
                    producer.commitTransaction();
                } else if (hasCome) {
                    consumer.commitSync();
                }
            }
        }
    }
}
