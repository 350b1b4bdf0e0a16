"""Receive tracks over TCP, as an ODAS consumer does. Start the two programs in either order.

python examples/read_socket.py 9000
hearward listen --array respeaker-usb-v2 --odas-tracks 9000
"""

import json
import math
import socket
import sys

with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    print("listening on port", server.getsockname()[1], flush=True)
    connection, _ = server.accept()

with connection, connection.makefile() as lines:
    message = ""
    for line in lines:
        message += line
        if line == "}\n":
            for source in json.loads(message)["src"]:
                if source["id"]:
                    azimuth_deg = math.degrees(math.atan2(source["y"], source["x"])) % 360
                    print(f"talker {source['id']} at {azimuth_deg:.0f}", flush=True)
            message = ""
