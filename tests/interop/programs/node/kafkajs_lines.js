// KafkaJS behind the line protocol of tests/interop/clients.py.
"use strict";

const { once } = require("node:events");
const process = require("node:process");
const { createInterface } = require("node:readline");
const { Kafka } = require("kafkajs");

function show(value) {
  process.stdout.write(`${value}\n`);
}

// Its own logger would write among the records.
function logCreator() {
  return ({ log }) => process.stderr.write(`${JSON.stringify(log)}\n`);
}

async function send(kafka, topic) {
  const producer = kafka.producer();
  await producer.connect();
  const deliveries = [];
  for await (const value of createInterface({ input: process.stdin })) {
    const messages = [{ key: value, value }];
    deliveries.push(producer.send({ topic, messages }).catch(() => show(value)));
  }
  await Promise.all(deliveries);
  await producer.disconnect();
}

async function follow(kafka, topic, settings) {
  const stopping = once(process, "SIGTERM");
  const consumer = kafka.consumer({ groupId: settings["group.id"] });
  await consumer.connect();
  await consumer.subscribe({ topic });
  await consumer.run({ eachMessage: async ({ message }) => show(message.value) });
  await stopping;
  await consumer.disconnect();
  // A consumer that has restarted itself can leave timers behind.
  process.exit();
}

const [verb, topic, ...pairs] = process.argv.slice(2);
const settings = Object.fromEntries(pairs.map((pair) => pair.split("=")));
const kafka = new Kafka({ brokers: settings["bootstrap.servers"].split(","), logCreator });
({ send, follow })[verb](kafka, topic, settings);
