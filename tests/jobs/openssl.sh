#!/bin/sh
# Computes.
openssl speed -elapsed -seconds 8 -bytes 16384 sha256
