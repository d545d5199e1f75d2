#!/usr/bin/env python3
"""Sends data to itself over TCP."""

import os
import socket
import time

with socket.create_server(("127.0.0.1", 0)) as server:
    block = bytearray(1 << 20)
    if os.fork() == 0:
        with socket.create_connection(server.getsockname()) as sender:
            end = time.monotonic() + 8
            while time.monotonic() < end:
                sender.sendall(block)
    else:
        receiver, _ = server.accept()
        while receiver.recv_into(block):
            pass
        os.wait()
