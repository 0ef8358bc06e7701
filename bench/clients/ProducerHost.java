import java.io.BufferedReader;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Runs Java producers for one run after another, so that their JVM stays warm.
 *
 * <p>It prints a port of the loopback address. Each connection there sends one line with the fields
 * of a Plan. The answers are 64-bit numbers, each in a frame: as the measured part begins, the
 * records written before it; as it ends, its microseconds and the records of each partition. After
 * a failure the connection just closes.
 */
final class ProducerHost {
    /** Between two looks at the clock. */
    private static final int BURST_BYTES = 64 * 1024;

    private record Plan(int port, String topic, int partitions, int count, int valueSize,
            int transactionSize, String codec, long bufferBytes, long spanMs, Path corpus) {
        static Plan parse(String line) {
            String[] words = line.split(" ", 10);
            return new Plan(Integer.parseInt(words[0]), words[1], Integer.parseInt(words[2]),
                    Integer.parseInt(words[3]), Integer.parseInt(words[4]),
                    Integer.parseInt(words[5]), words[6], Long.parseLong(words[7]),
                    Long.parseLong(words[8]), Path.of(words[9]));
        }
    }

    private static final class Producer implements Callback {
        private final Plan plan;
        private final byte[] corpus;
        private final byte[] value;
        private final KafkaProducer<byte[], byte[]> client;
        private final AtomicLongArray acknowledged;
        private volatile Exception failure;
        private int position;
        private int nextPartition;

        Producer(Plan plan, byte[] corpus, int number) {
            this.plan = plan;
            this.corpus = corpus;
            value = new byte[plan.valueSize];
            acknowledged = new AtomicLongArray(plan.partitions);
            position = corpus.length / plan.count * number;
            nextPartition = number;
            Map<String, Object> settings =
                    new HashMap<>(Map.of("bootstrap.servers", "127.0.0.1:" + plan.port,
                            "compression.type", plan.codec, "buffer.memory", plan.bufferBytes));
            if (plan.transactionSize > 0) {
                settings.put("transactional.id", plan.topic + "-" + number);
            }
            var serializer = new ByteArraySerializer();
            client = new KafkaProducer<>(settings, serializer, serializer);
        }

        @Override
        public void onCompletion(RecordMetadata metadata, Exception exception) {
            if (exception != null) {
                failure = exception;
            } else {
                acknowledged.incrementAndGet(metadata.partition());
            }
        }

        /** With null, the client chooses the partition. It has copied the value when it returns. */
        void send(Integer partition) {
            if (position + value.length > corpus.length) {
                position = 0;
            }
            System.arraycopy(corpus, position, value, 0, value.length);
            position += value.length;
            client.send(new ProducerRecord<>(plan.topic, partition, null, value), this);
        }

        void sendInTurn(int recordCount) {
            for (int i = 0; i < recordCount; i++) {
                send(nextPartition++ % plan.partitions);
            }
        }

        void transact(int recordCount) {
            client.beginTransaction();
            sendInTurn(recordCount);
            client.commitTransaction();
        }

        void sendBurst() {
            for (int size = 0; size < BURST_BYTES; size += value.length) {
                send(null);
            }
        }

        void writeToEveryPartition() {
            if (plan.transactionSize > 0) {
                client.initTransactions();
                transact(plan.partitions);
            } else {
                sendInTurn(plan.partitions);
            }
        }

        void writeUntil(long endNanos) {
            try {
                while (failure == null && System.nanoTime() < endNanos) {
                    if (plan.transactionSize > 0) {
                        transact(plan.transactionSize);
                    } else {
                        sendBurst();
                    }
                }
                client.flush();
            } catch (RuntimeException exception) {
                failure = exception;
            }
        }
    }

    private static long[] acknowledged(Plan plan, List<Producer> producers) throws IOException {
        long[] counts = new long[plan.partitions];
        for (Producer producer : producers) {
            if (producer.failure != null) {
                throw new IOException("a write failed", producer.failure);
            }
            Arrays.setAll(counts, i -> counts[i] + producer.acknowledged.get(i));
        }
        return counts;
    }

    private static void answer(DataOutputStream out, long... numbers) throws IOException {
        for (long number : numbers) {
            out.writeInt(Long.BYTES);
            out.writeLong(number);
        }
    }

    private static void run(Plan plan, List<Producer> producers, DataOutputStream out)
            throws IOException, InterruptedException {
        producers.forEach(Producer::writeToEveryPartition);
        producers.forEach(producer -> producer.client.flush());
        answer(out, Arrays.stream(acknowledged(plan, producers)).sum());

        long start = System.nanoTime();
        long end = start + plan.spanMs * 1_000_000;
        List<Thread> threads =
                producers.stream().map(each -> new Thread(() -> each.writeUntil(end))).toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        long elapsedMicros = (System.nanoTime() - start) / 1000;
        long[] counts = acknowledged(plan, producers);
        answer(out, elapsedMicros);
        answer(out, counts);
    }

    private static void serve(Socket caller) throws IOException, InterruptedException {
        caller.setTcpNoDelay(true);
        var in = new InputStreamReader(caller.getInputStream(), StandardCharsets.UTF_8);
        Plan plan = Plan.parse(new BufferedReader(in).readLine());
        byte[] corpus = Files.readAllBytes(plan.corpus);
        List<Producer> producers = new ArrayList<>();
        try {
            while (producers.size() < plan.count) {
                producers.add(new Producer(plan, corpus, producers.size()));
            }
            run(plan, producers, new DataOutputStream(caller.getOutputStream()));
        } finally {
            producers.forEach(producer -> producer.client.close(Duration.ZERO));
        }
    }

    public static void main(String[] unused) throws IOException, InterruptedException {
        try (var listener = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            System.out.println(listener.getLocalPort());
            while (true) {
                try (Socket caller = listener.accept()) {
                    serve(caller);
                } catch (IOException | RuntimeException failure) {
                    failure.printStackTrace();
                }
            }
        }
    }
}
