#include "nats/key_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace act::nats::detail {
namespace {

/// The first word that `fits`, or nothing.
std::string word_in(const std::string& text, bool (*fits)(std::string_view))
{
    std::istringstream words{text};
    for (std::string word; words >> word;) {
        if (fits(word)) {
            return word;
        }
    }
    return {};
}

bool is_user_seed(std::string_view word)
{
    constexpr std::size_t seed_size = 58;
    return word.size() == seed_size && word.starts_with("SU") &&
           std::ranges::all_of(
               word, [](char c) { return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); });
}

bool is_jwt(std::string_view word)
{
    return word.starts_with("eyJ"); // The start of a JSON object, in base64.
}

std::string read_key_file(const char* path)
{
    constexpr std::size_t most = std::size_t{1} << 20;
    std::string text(most, '\0');
    const owned<std::FILE, &std::fclose> file{std::fopen(path, "re")};
    text.resize(file ? std::fread(text.data(), 1, text.size(), file.get()) : 0);
    if (!file || std::ferror(file.get()) != 0) {
        throw std::system_error{errno, std::generic_category()};
    }
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    return text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

/// Gives `use` the word of a file that `fits`, and turns any failure into a `complaint` for nats.c.
template <class Use>
natsStatus with_word_of(const void* file, bool (*fits)(std::string_view), const char* what,
                        char** complaint, Use use) noexcept
{
    const auto* const path = static_cast<const char*>(file);
    try {
        const std::string word = word_in(read_key_file(path), fits);
        if (word.empty()) {
            throw std::runtime_error{fmt::format("it has no {}", what)};
        }
        use(word.c_str());
        return NATS_OK;
    } catch (const std::exception& failure) {
        *complaint = strdup(fmt::format("cannot log in with {}: {}", path, failure.what()).c_str());
        return NATS_ERR;
    }
}

natsStatus give_jwt(char** jwt, char** complaint, void* file) noexcept
{
    return with_word_of(file, is_jwt, "JWT", complaint,
                        [&](const char* found) { *jwt = strdup(found); });
}

natsStatus sign_nonce(char** complaint, unsigned char** signature, int* size, const char* nonce,
                      void* file) noexcept
{
    // A server that wants no proof sends no nonce, and nats_Sign refuses to sign nothing.
    const bool is_wanted = nonce != nullptr && *nonce != '\0';
    return with_word_of(file, is_user_seed, "user's seed", complaint, [&](const char* seed) {
        if (nats_Sign(seed, is_wanted ? nonce : "-", signature, size) != NATS_OK) {
            throw std::runtime_error{"its seed is damaged"};
        }
        if (is_wanted && **signature == 0) {
            const owned<void, &std::free> unsent{std::exchange(*signature, nullptr)};
            throw std::runtime_error{unlucky_nonce};
        }
    });
}

} // namespace

void set_keys(natsOptions* settings, const credentials& given, std::string& key_file)
{
    // A server sees the NKey, and messages show the paths.
    if (!word_in(fmt::format("{} {} {}", given.nkey, given.file, given.seed_file), is_user_seed)
             .empty()) {
        throw std::invalid_argument{
            "bad NATS options: a seed belongs in a file, whose path is given"};
    }
    if (given.nkey.empty() != given.seed_file.empty()) {
        throw std::invalid_argument{"bad NATS options: nkey and seed_file go together"};
    }
    if (!given.file.empty() && !given.nkey.empty()) {
        throw std::invalid_argument{"bad NATS options: give a .creds file or an NKey, not both"};
    }
    key_file = given.file.empty() ? given.seed_file : given.file;
    if (!given.file.empty()) {
        require_setting(natsOptions_SetUserCredentialsCallbacks(settings, give_jwt, key_file.data(),
                                                                sign_nonce, key_file.data()));
    } else if (!given.nkey.empty()) {
        require_setting(
            natsOptions_SetNKey(settings, given.nkey.c_str(), sign_nonce, key_file.data()));
    }
}

} // namespace act::nats::detail
