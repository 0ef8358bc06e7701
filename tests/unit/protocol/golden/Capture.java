// Prints bytes that Kafka's own classes encode.
//
//     java -cp "$KAFKA/libs/*" Capture.java KEY:VERSION... > java-4.txt
//
// with Kafka 4.4 prints those frames. With no arguments it prints all, which is how Kafka 3.9.2,
// the last release that has the oldest versions, makes java.txt. For that release, take
// ".internal" off the import of org.apache.kafka.common.record.

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.protocol.types.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.requests.*;

public class Capture {
    static final int[] KEYS = {0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 19, 20, 22, 23, 32, 60};

    // Tags that only Kafka's controllers use.
    static final List<String> LEFT_OUT = List.of("snapshot_id", "zk_migration_ready");

    @SuppressWarnings("unchecked")
    static Map<Integer, Field> declared(TaggedFields tags) {
        try {
            var fields = TaggedFields.class.getDeclaredField("fields");
            fields.setAccessible(true);
            return (Map<Integer, Field>) fields.get(tags);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    // Each value comes from its field's name: a number is the name's length, and text is its start.
    static Object sample(Type type, String name) {
        String text = name.substring(0, 3);
        if (type instanceof Schema schema) {
            Struct struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, sample(field.def.type, field.def.name));
            }
            return struct;
        }
        if (type instanceof TaggedFields tags) {
            TreeMap<Integer, Object> values = new TreeMap<>();
            declared(tags).forEach((tag, field) -> {
                if (!LEFT_OUT.contains(field.name)) {
                    values.put(tag, sample(field.type, field.name));
                }
            });
            return values;
        }
        if (type.isArray()) {
            return new Object[] {sample(type.arrayElementType().get(), name)};
        }
        return switch (type.toString().replaceAll("COMPACT_|NULLABLE_", "")) {
            case "BOOLEAN" -> true;
            case "INT8" -> (Object) (byte) name.length();
            case "INT16" -> (Object) (short) name.length();
            case "INT32" -> (Object) name.length();
            case "INT64" -> (Object) (long) name.length();
            case "UUID" -> new Uuid(1, name.length());
            case "STRING" -> text;
            case "BYTES" -> ByteBuffer.wrap(text.getBytes());
            default -> MemoryRecords.readableRecords(ByteBuffer.wrap(text.getBytes()));
        };
    }

    static ApiMessage fill(ApiMessage message, Schema schema, short version) {
        Struct struct = (Struct) sample(schema, "message");
        ByteBuffer bytes = ByteBuffer.allocate(struct.sizeOf());
        struct.writeTo(bytes);
        message.read(new ByteBufferAccessor(bytes.flip()), version);
        return message;
    }

    static void print(String name, ByteBuffer bytes) {
        byte[] array = new byte[bytes.remaining()];
        bytes.get(array);
        System.out.println(name + " " + HexFormat.of().formatHex(array));
    }

    static void printFrames(ApiKeys api, short version) {
        var type = api.messageType;
        RequestHeader header = new RequestHeader(api, version, "java", 7);
        ResponseHeader reply = header.toResponseHeader();
        ApiMessage request = fill(type.newRequest(), type.requestSchemas()[version], version);
        ApiMessage response = fill(type.newResponse(), type.responseSchemas()[version], version);
        print(api.name + "-" + version + "-request",
              RequestUtils.serialize(header.data(), header.headerVersion(), request, version));
        print(api.name + "-" + version + "-response",
              RequestUtils.serialize(reply.data(), reply.headerVersion(), response, version));
    }

    public static void main(String[] arguments) {
        System.out.println("# Printed by Capture.java. A line is a name and bytes in hexadecimal.");
        for (String argument : arguments) {
            String[] parts = argument.split(":");
            printFrames(ApiKeys.forId(Integer.parseInt(parts[0])), Short.parseShort(parts[1]));
        }
        if (arguments.length > 0) {
            return;
        }
        for (int key : KEYS) {
            ApiKeys api = ApiKeys.forId(key);
            for (short version : api.allVersions()) {
                printFrames(api, version);
            }
        }
        Header[] headers = {new RecordHeader("h", "v".getBytes())};
        SimpleRecord first = new SimpleRecord(2000, "one".getBytes(), "a".repeat(200).getBytes());
        SimpleRecord bare = new SimpleRecord(1000, null, (byte[]) null);
        SimpleRecord second = new SimpleRecord(1000, "two".getBytes(), "b".repeat(200).getBytes(), headers);
        for (CompressionType codec : CompressionType.values()) {
            Compression compression = Compression.of(codec).build();
            print("batch-" + codec.name, MemoryRecords.withRecords(compression, first, second).buffer());
        }
        print("batch-idempotent",
              MemoryRecords.withIdempotentRecords(Compression.NONE, 9, (short) 2, 5, first, bare).buffer());
        print("batch-format-1", MemoryRecords.withRecords((byte) 1, Compression.NONE, bare).buffer());
    }
}
