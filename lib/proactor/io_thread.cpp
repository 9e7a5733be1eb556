#include "proactor/io_thread.hpp"

#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {
namespace {

/// A handle whose copies keep the io_context alive, as the destructor of its driver needs it.
class owning_initiator : public initiator {
public:
    owning_initiator(std::shared_ptr<asio::io_context> io, const initiator& loop)
        : initiator{{std::make_shared<owned>(owned{std::move(io), loop}), loop.driver().get()}}
    {
    }

private:
    struct owned {
        std::shared_ptr<asio::io_context> io;
        initiator loop;
    };
};

} // namespace

io_thread::io_thread() : loop_{owning_initiator{io_, *proactor_}} {}

io_thread::~io_thread()
{
    close();
    io_->shutdown(); // A queued handler may hold a copy of `loop_`, and so its own io_context.
}

void io_thread::run(const unique_function<void(std::exception_ptr)>& on_exception)
{
    for (io_->restart(); !closing_ && !io_->stopped();) {
        std::exception_ptr thrown;
        try {
            io_->run();
        } catch (...) {
            thrown = std::current_exception();
        }
        // Only after the catch clause, so that this thread keeps no share in the exception.
        // ThreadSanitizer cannot see an exception's count of owners, and would report a race.
        if (thrown) {
            on_exception(std::move(thrown));
        }
    }
}

void io_thread::shutdown()
{
    asio::post(*io_, [this] { loop_.shutdown(); });
}

void io_thread::join()
{
    if (thread_.get_id() == std::this_thread::get_id()) {
        thread_.detach();
    } else if (thread_.joinable()) {
        thread_.join();
    }
}

void io_thread::close() noexcept
{
    closing_ = true;
    io_->stop();
    join();
    proactor_.reset();
}

} // namespace act::detail
