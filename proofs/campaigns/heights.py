"""The rules that show only at great heights: halvings, retargets and each network's history."""

import random
import struct
from collections.abc import Iterator, Sequence
from itertools import count

from .lines import Request
from .wire import NULL_PREVOUT, Input, Transaction, hash256, push_number, vector

REGTEST_GENESIS = bytes.fromhex("06226e46111a0b59caaf126043eb5bbf28c34f3a5e332a1fc7b2b73cf188910f")
REGTEST_ERA, MAINNET_ERA, HALVINGS = 150, 210_000, 33
EASIEST = {"mainnet": 0x1D00FFFF, "testnet3": 0x1D00FFFF, "testnet4": 0x1D00FFFF, "signet": 0x1E0377AE}
EASIEST["regtest"] = 0x207FFFFF
RETARGETS_PER_NETWORK = 2_000


def coinbase(height: int, reward: int) -> Transaction:
    return Transaction([Input(NULL_PREVOUT, push_number(height) + b"\0")], [(reward, b"\x51")])


def mine(parent: bytes, height: int, reward: int, others: Sequence[Transaction] = ()) -> bytes:
    transactions = [coinbase(height, reward), *others]
    level = [tx.txid() for tx in transactions]
    while len(level) > 1:
        level = [hash256(left + right) for left, right in zip(level[::2], [*level[1::2], level[-1]], strict=False)]
    front = struct.pack("<I32s32sII", 4, parent, level[0], 1_700_000_000 + height, EASIEST["regtest"])
    headers = (front + struct.pack("<I", nonce) for nonce in count())
    return next(header for header in headers if hash256(header)[31] < 0x7F) + vector(tx.encode() for tx in transactions)


def halvings() -> Iterator[Request]:
    """Each coinbase claims the whole subsidy. At both ends of each era, one that claims a satoshi more comes first."""
    yield Request("start network=regtest")
    tip = REGTEST_GENESIS
    for height in range(1, HALVINGS * REGTEST_ERA + 1):
        subsidy = 50 * 10**8 >> height // REGTEST_ERA
        if (height + 1) % REGTEST_ERA <= 1:
            yield Request(f"submit-block bytes={mine(tip, height, subsidy + 1).hex()}", False)
        block = mine(tip, height, subsidy)
        yield Request(f"submit-block bytes={block.hex()}", True)
        tip = hash256(block[:80])


def retarget(network: str, dice: random.Random) -> str:
    """A history whose last period is at or near a clamp, and may end in blocks of the easiest target."""
    period, easiest = 144 if network == "regtest" else 2016, EASIEST[network]

    def bits() -> int:
        mantissa = dice.choice([0x008000, 0x00FFFF, 0x010000, 0x200000, 0x7FFFFF, dice.randrange(0x8000, 0x800000)])
        return dice.choice([easiest, dice.choice([3, 4, dice.randrange(5, 0x1D), 0x1C]) << 24 | mantissa])

    expected, start = period * 600, dice.choice([10**9, 2**31 - 1000, 2**32 - 10**7])
    taken = dice.choice([-5, expected // 4, expected, expected * 4, dice.randrange(5 * expected)])
    end = start + taken + dice.choice([-1, 0, 1])
    length = dice.choice([period, period, period - 1, 1, 2, dice.randrange(1, period)])
    easy = dice.choice([0, 0, length - 1, dice.randrange(length)])
    runs = [(dice.choice([0, period]), start - 777, bits()), (1, start, bits()), (length - easy - 1, end, bits())]
    ancestors = ",".join(":".join(map(str, run)) for run in [*runs, (easy, end, easiest)])
    return f"required-bits network={network} ancestors={ancestors} time={end + dice.choice([-1, 600, 1200, 1201])}"


def schedule(seed: int) -> Iterator[Request]:
    dice = random.Random(seed)
    # The period of `rounding_can_exceed_the_factor_of_four`.
    yield Request(f"required-bits network=mainnet ancestors=2016:1231006505:{0x1C05A3F7} time=1231006505")
    for network in EASIEST:
        yield Request(f"parameters network={network}")
        era = REGTEST_ERA if network == "regtest" else MAINNET_ERA
        # At the 64th halving, a shift overflows.
        for start in range(0, 70 * era, era):
            yield from (Request(f"subsidy network={network} height={height}") for height in (start, start + era - 1))
        yield from (Request(retarget(network, dice)) for _ in range(RETARGETS_PER_NETWORK))
