"""A node for tests: Bitcoin Core's validation, from py-bitcoinkernel, behind JSON-RPC.

Usage: node.py FOLDER PORT USER:PASSWORD [FAULT]...
"""

import base64
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pbk

folder, port, credentials, *faults = sys.argv[1:]
manager = pbk.load_chainman(folder, pbk.ChainType.REGTEST)
# The script of a regression case that is valid: the largest operand, and OP_1ADD.
UNWELCOME = "04ffffff7f8b"


def submit_block(block: str) -> str | None:
    if "refuses" in faults and UNWELCOME in block:
        return "unwelcome-script"
    if manager.get_active_chain().height == 3:
        if "crashes" in faults:
            os.kill(os.getpid(), signal.SIGSEGV)
        if "hangs" in faults:
            time.sleep(600)
    try:
        manager.process_block(pbk.Block(bytes.fromhex(block)))
    except (pbk.KernelException, RuntimeError):
        return "rejected"
    # A block that fails when it is connected raises nothing.
    return "inconclusive"


def best_block_hash() -> str:
    return str(manager.get_active_chain().block_tree_entries[-1].block_hash)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(credentials.encode()).decode()}"
        if not is_known or "locked" in faults:
            return self.send_error(401)
        method = {"submitblock": submit_block, "getbestblockhash": best_block_hash}[request["method"]]
        reply = json.dumps({"result": method(*request["params"]), "error": None, "id": request["id"]})
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode())


if "tells" in faults:
    Path("pid").write_text(str(os.getpid()))
server = HTTPServer(("127.0.0.1", int(port)), Handler)
print("listening", flush=True)
server.serve_forever()
