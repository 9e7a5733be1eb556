#include "context.hpp"

#include <functional>
#include <unordered_map>

namespace manual::adopting_page {

void send_request(std::uint64_t id, std::string_view key);
std::string render(const std::string& text);
void send_page(const std::string& page);
handler<std::string> respond;

void show_add_a_proactor()
{
#include "adopting/add_a_proactor.inc"
}

void show_share_a_client_among_strands()
{
#include "adopting/share_a_client_among_strands.inc"
}

namespace before {

struct session : std::enable_shared_from_this<session> {
    void read();
    void on_read(std::error_code error, std::size_t size);

    asio::ip::tcp::socket socket_;
    asio::steady_timer timer_;
    std::array<char, 4096> bytes_;
};

#include "adopting/replace_the_timer_beside_a_read.inc"

#include "adopting/replace_the_map_of_pending_requests.inc"

void show_replace_posting_to_a_pool_and_back(asio::thread_pool& workers, const std::string& text)
{
#include "adopting/replace_posting_to_a_pool_and_back.inc"
}

} // namespace before

namespace after {

struct session : std::enable_shared_from_this<session> {
    void read();
    void on_read(std::error_code error, std::size_t size);

    act::initiator loop_;
    asio::ip::tcp::socket socket_;
    std::array<char, 4096> bytes_;
};

#include "adopting/replace_the_timer_beside_a_read_2.inc"

#include "adopting/replace_the_map_of_pending_requests_2.inc"

void keep_the_old_callback(backend& store, const before::backend::callback& done)
{
    store.async_get("home", done);
}

void show_replace_posting_to_a_pool_and_back_2(const std::string& text)
{
#include "adopting/replace_posting_to_a_pool_and_back_2.inc"
}

void show_give_each_request_one_deadline(backend& store)
{
#include "adopting/give_each_request_one_deadline.inc"
}

} // namespace after

#include "adopting/replace_shared_from_this.inc"

void show_replace_io_stop(asio::signal_set& signals, asio::ip::tcp::acceptor& acceptor)
{
#include "adopting/replace_io_stop.inc"
}

} // namespace manual::adopting_page
