"""Bitcoin Core's script and transaction vectors, read from its source tree."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .curve import one_leaf_tree
from .lines import ALL_FLAGS, Request, script_request
from .wire import NULL_PREVOUT, Input, Output, Reader, Transaction, push, push_number


def coherent(flags: set[str]) -> tuple[str, ...]:
    return tuple(flag for flag in ALL_FLAGS if flag in flags or flag == "P2SH" and "WITNESS" in flags)


class Vectors:
    """Each spend runs under the consensus flags that it names, under none, and under all."""

    def __init__(self, core_sources: Path) -> None:
        self.folder = core_sources / "test/data"
        header = (core_sources / "script/script.h").read_text()
        self.opcodes = {name: bytes.fromhex(code) for name, code in re.findall(r"OP_(\w+) = 0x(\w\w),", header)}

    def assemble(self, source: str) -> bytes:
        def word(text: str) -> bytes:
            if text.startswith("0x"):
                return bytes.fromhex(text[2:])
            if text.startswith("'"):
                return push(text[1:-1].encode())
            return push_number(int(text)) if re.fullmatch(r"-?\d+", text) else self.opcodes[text.removeprefix("OP_")]

        return b"".join(map(word, source.split()))

    def witness(self, items: list[str]) -> tuple[tuple[bytes, ...], bytes]:
        """The items, and the output key if they ask for a taproot tree."""
        witness: list[bytes] = []
        output_key = b""
        for item in items:
            if item == "#CONTROLBLOCK#":
                control, output_key = one_leaf_tree(witness[-1])
                witness.append(control)
            else:
                witness.append(self.assemble(item[8:]) if item.startswith("#SCRIPT#") else bytes.fromhex(item))
        return tuple(witness), output_key

    def scripts(self) -> Iterator[Request]:
        for row in json.loads((self.folder / "script_tests.json").read_text()):
            if len(row) < 4:
                continue
            items_and_coins: list[Any] = row.pop(0) if isinstance(row[0], list) else [0]
            (witness, output_key), coins = self.witness(items_and_coins[:-1]), items_and_coins[-1]
            coin = round(coins * 10**8), self.assemble(row[1].replace("#TAPROOTOUTPUT#", f"0x{output_key.hex()}"))
            funding = Transaction([Input(NULL_PREVOUT, bytes(2))], [coin])
            spend = Input(funding.txid() + bytes(4), self.assemble(row[0]), witness=witness)
            tx = Transaction([spend], [(coin[0], b"")]).encode()
            named = set(row[2].split(",")) - {"", "NONE"}
            # A vector may fail for a flag of relay policy alone.
            verdict = True if row[3] == "OK" else False if named <= set(ALL_FLAGS) else None
            yield Request(script_request(tx, 0, [coin], coherent(named)), verdict)
            for flags in sorted({(), ALL_FLAGS} - {coherent(named)}):
                yield Request(script_request(tx, 0, [coin], flags))

    def transactions(self, file: str, valid: bool) -> Iterator[Request]:
        for row in json.loads((self.folder / file).read_text()):
            if not isinstance(row[0], list):
                continue
            coins: dict[bytes, Output] = {}
            for txid, index, script, *amount in row[0]:
                prevout = bytes.fromhex(txid)[::-1] + (index % 2**32).to_bytes(4, "little")
                coins[prevout] = sum(amount), self.assemble(script)
            raw, named = bytes.fromhex(row[1]), set(row[2].split(","))
            spent = [coins.get(spend.prevout, (0, b"")) for spend in Reader(raw).transaction().inputs]
            # The valid ones name the flags that they cannot bear.
            own = coherent(set(ALL_FLAGS) - named - ({"WITNESS"} if "P2SH" in named else set()) if valid else named)
            yield Request(f"tx bytes={raw.hex()}", valid or None)
            for index in range(len(spent)):
                for flags in sorted({own, (), ALL_FLAGS}):
                    yield Request(script_request(raw, index, spent, flags), valid and flags == own or None)

    def requests(self) -> Iterator[Request]:
        yield from self.scripts()
        yield from self.transactions("tx_valid.json", valid=True)
        yield from self.transactions("tx_invalid.json", valid=False)
