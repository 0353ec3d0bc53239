"""Exports of NATS, RabbitMQ and MQTT brokers: their filters, expanded by each broker's rules."""
