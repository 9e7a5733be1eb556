#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace act::rpc {

/// The most bytes of metadata on one request or reply. Each entry counts 32 more, as in HTTP/2.
inline constexpr std::size_t max_metadata = std::size_t{16} << 10;

/// Keys and values that go beside a request or a reply, in order. Copies are cheap and independent.
///
/// A key has letters, digits, `-`, `_` and `.`, and is kept in lower case. Those that start with
/// `act-`, `grpc-` or `nats-` belong to the protocols. A value is one line of text, without the
/// spaces around it; or any bytes, if its key ends in `-bin`.
///
/// A member that is given anything else throws `std::invalid_argument`, and one that would pass
/// `max_metadata` throws `errc::too_large`. Neither changes anything.
class metadata {
public:
    struct entry {
        std::string key;
        std::string value;

        friend bool operator==(const entry&, const entry&) = default;
    };

    metadata() noexcept = default;
    metadata(std::initializer_list<std::pair<std::string_view, std::string_view>> entries);

    [[nodiscard]] bool empty() const noexcept { return entries_ == nullptr; }
    [[nodiscard]] std::size_t size() const noexcept { return all().size(); }
    /// As `max_metadata` counts them.
    [[nodiscard]] std::size_t bytes() const noexcept;

    /// Valid until the next change.
    [[nodiscard]] const entry* begin() const noexcept { return all().data(); }
    [[nodiscard]] const entry* end() const noexcept { return begin() + size(); }

    /// The first value of `key`, in whatever case that is given.
    [[nodiscard]] std::optional<std::string> get(std::string_view key) const;

    /// Replaces all the values of `key`.
    void set(std::string_view key, std::string_view value);
    /// The same for each key of `others`.
    void set(const metadata& others);
    /// Keeps the earlier values of `key`.
    void add(std::string_view key, std::string_view value);
    void erase(std::string_view key);

    friend bool operator==(const metadata& left, const metadata& right) noexcept;

    /// \cond
    /// Collects what a peer has sent, and leaves out the entries that break the rules.
    class builder {
    public:
        void add(std::string_view key, std::string_view value);
        /// Empty if it is over `max_metadata`.
        [[nodiscard]] std::optional<metadata> finish() &&;

    private:
        std::vector<entry> entries_;
        std::size_t bytes_ = 0;
    };

    /// `key` as it is kept. Throws as `set` does.
    [[nodiscard]] static std::string checked_key(std::string_view key);
    [[nodiscard]] static bool is_binary(std::string_view key) noexcept;

    /// To and from the context of an operation.
    [[nodiscard]] std::shared_ptr<const void> as_context() const noexcept { return entries_; }
    [[nodiscard]] static metadata from_context(const std::shared_ptr<const void>& context) noexcept;
    /// \endcond

private:
    [[nodiscard]] std::span<const entry> all() const noexcept
    {
        return entries_ ? std::span{*entries_} : std::span<const entry>{};
    }

    void assign(std::vector<entry> entries);

    /// Never changed, so that threads can share it. Null if there are none.
    std::shared_ptr<const std::vector<entry>> entries_;
};

/// Where the metadata of a reply arrives: give it to `peer::with`. Its copies share one place,
/// which is filled before the call's handler runs, after an error too.
class reply_metadata {
public:
    reply_metadata() = default;
    // It has no move, which would leave it with no place.
    reply_metadata(const reply_metadata&) noexcept = default;
    reply_metadata& operator=(const reply_metadata&) noexcept = default;
    ~reply_metadata() = default;

    /// Of the call that ended last.
    [[nodiscard]] metadata& operator*() const noexcept { return *received_; }
    [[nodiscard]] metadata* operator->() const noexcept { return received_.get(); }

private:
    std::shared_ptr<metadata> received_ = std::make_shared<metadata>();
};

} // namespace act::rpc
