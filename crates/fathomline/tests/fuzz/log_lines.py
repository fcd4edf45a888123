"""Prints a kernel library's first log lines, as py-bitcoinkernel's log viewer parses them."""

import ctypes
import sys

from pbk.log import parse_btck_log_string


class Options(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ["timestamps", "micros", "threads", "sources", "levels"]]


lines: list[str] = []
callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    lambda _, text, length: lines.append(ctypes.string_at(text, length).decode())
)
kernel = ctypes.CDLL(sys.argv[1])
kernel.btck_logging_set_options(Options(timestamps=1, micros=0, threads=1, sources=1, levels=1))
kernel.btck_logging_enable_category(0)
kernel.btck_logging_connection_create(callback, None, None)
for line in lines:
    record = parse_btck_log_string("kernel", line.strip())
    print(record.funcName, record.levelname, record.msg)
