// Answers the requests of Program/Schedule.lean from Bitcoin Core's own functions. Its kernel interface
// reaches them only through headers that take billions of hashes each.
#include <chain.h>
#include <consensus/amount.h>
#include <kernel/chainparams.h>
#include <pow.h>
#include <util/strencodings.h>

#include <deque>
#include <iostream>
#include <map>
#include <sstream>

// From validation.h, which takes far longer to compile than all the rest.
CAmount GetBlockSubsidy(int height, const Consensus::Params& params);

using Pairs = std::map<std::string, std::string>;

static const Consensus::Params& network(const Pairs& pairs)
{
    static const std::map<std::string, std::shared_ptr<const CChainParams>> networks{
        {"mainnet", CChainParams::Main()},
        {"testnet3", CChainParams::TestNet()},
        {"testnet4", CChainParams::TestNet4()},
        {"signet", CChainParams::SigNet()},
        {"regtest", CChainParams::RegTest()}};
    return networks.at(pairs.at("network"))->GetConsensus();
}

static uint32_t required_bits(const Pairs& pairs)
{
    std::deque<CBlockIndex> chain;
    std::istringstream runs{pairs.at("ancestors")};
    uint32_t count, time, bits;
    for (char separator; runs >> count >> separator >> time >> separator >> bits; runs >> separator) {
        while (count--) {
            CBlockIndex* parent = chain.empty() ? nullptr : &chain.back();
            CBlockIndex& entry = chain.emplace_back();
            entry.pprev = parent;
            entry.nHeight = chain.size() - 1;
            entry.nTime = time;
            entry.nBits = bits;
        }
    }
    CBlockHeader header;
    header.nTime = std::stoul(pairs.at("time"));
    return GetNextWorkRequired(&chain.at(chain.size() - 1), &header, network(pairs));
}

static void print_parameters(const Consensus::Params& params)
{
    std::cout << "genesis=" << HexStr(params.hashGenesisBlock) << " pow-limit=" << HexStr(params.powLimit)
              << " challenge=" << HexStr(params.signet_challenge) << " bip94=" << params.enforce_BIP94
              << " activations=" << params.BIP34Height << ',' << params.BIP66Height << ',' << params.BIP65Height << ','
              << params.CSVHeight << ',' << params.SegwitHeight;
    for (const auto& [hash, flags] : params.script_flag_exceptions) {
        std::cout << " flags-of-" << HexStr(hash) << '=' << flags.as_int();
    }
}

static void answer(const std::string& line)
{
    std::istringstream words{line};
    std::string verb;
    Pairs pairs;
    words >> verb;
    for (std::string word; words >> word;) pairs[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    std::cout << "ok ";
    if (verb == "required-bits") {
        std::cout << "bits=" << required_bits(pairs);
    } else if (verb == "subsidy") {
        std::cout << "subsidy=" << GetBlockSubsidy(std::stoi(pairs.at("height")), network(pairs));
    } else if (verb == "parameters") {
        print_parameters(network(pairs));
    } else {
        throw std::invalid_argument{"the verb is unknown"};
    }
    std::cout << std::endl;
}

int main()
{
    for (std::string line; std::getline(std::cin, line);) {
        try {
            answer(line);
        } catch (const std::exception& error) {
            std::cerr << "error: cannot answer `" << line.substr(0, 40) << "`: " << error.what() << '\n';
            return 2;
        }
    }
}
