"""The real blocks, chains and headers of a data folder, and the taproot spends that Core's own tests made."""

import json
from collections.abc import Iterator
from pathlib import Path

from .lines import ALL_FLAGS, Request, script_request
from .wire import Reader

BEFORE_SEGWIT = {"mainnet-300025": ("P2SH", "DERSIG")}


def network(file: Path) -> str:
    return file.stem.split("-")[0]


def spends(data: Path) -> Iterator[Request]:
    for file in sorted(data.glob("blocks/*.spent")):
        block, outputs = Reader(file.with_suffix(".raw").read_bytes()[80:]), Reader(file.read_bytes())
        for tx in [block.transaction() for _ in range(block.count())][1:]:
            raw, spent = tx.encode(), [outputs.output() for _ in tx.inputs]
            for index in range(len(spent)):
                yield Request(script_request(raw, index, spent, BEFORE_SEGWIT.get(file.stem, ALL_FLAGS)), True)


def taproot_spends(data: Path) -> Iterator[Request]:
    for line in (data / "vectors/taproot-ref.jsonl").read_text().splitlines():
        row = json.loads(line)
        tx, index = Reader(bytes.fromhex(row["tx"])).transaction(), row["index"]
        spent = [Reader(bytes.fromhex(output)).output() for output in row["prevouts"]]
        for outcome in [name for name in ("success", "failure") if name in row]:
            script, witness = bytes.fromhex(row[outcome]["scriptSig"]), map(bytes.fromhex, row[outcome]["witness"])
            tx.inputs[index] = tx.inputs[index]._replace(script=script, witness=tuple(witness))
            yield Request(script_request(tx.encode(), index, spent, row["flags"].split(",")), outcome == "success")


def chains(data: Path) -> Iterator[Request]:
    for file in sorted(data.glob("blocks/*.raw")):
        yield Request(f"block network={network(file)} pow=1 merkle=1 bytes={file.read_bytes().hex()}", True)
    for file in sorted(data.glob("chains/*.dat")):
        yield Request(f"start network={network(file)}")
        blocks = Reader(file.read_bytes())
        while frame := blocks.read(8):
            yield Request(f"submit-block bytes={blocks.read(int.from_bytes(frame[4:], 'little')).hex()}", True)
    for file in sorted(data.glob("headers/*.bin")):
        yield Request(f"start network={network(file)}")
        headers = Reader(file.read_bytes())
        while header := headers.read(80):
            yield Request(f"submit-header bytes={header.hex()}", True)
