// ACE's Proactor. On Linux it stands on POSIX AIO, which glibc runs on threads.

#include "echo/servers.hpp"
#include "harness/check.hpp"

#include <ace/Asynch_IO.h>
#include <ace/Log_Msg.h>
#include <ace/Message_Block.h>
#include <ace/POSIX_Proactor.h>
#include <ace/Proactor.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>

#include <fcntl.h>
#include <sys/select.h>

namespace bench::echo {
namespace {

class ace_session final : public ACE_Handler {
public:
    ace_session(ACE_Proactor& proactor, descriptor socket, std::size_t& open_sessions)
        : ACE_Handler{&proactor}, socket_{std::move(socket)}, open_sessions_{&open_sessions}
    {
        check(reader_.open(*this, socket_->get(), nullptr, &proactor) == 0 &&
                  writer_.open(*this, socket_->get(), nullptr, &proactor) == 0,
              "ACE cannot adopt a socket");
        read();
    }

private:
    void read()
    {
        bytes_.reset();
        close_unless(reader_.read(bytes_, bytes_.space()) >= 0);
    }

    void handle_read_stream(const ACE_Asynch_Read_Stream::Result& result) override
    {
        close_unless(result.success() != 0 && result.bytes_transferred() > 0 &&
                     writer_.write(bytes_, bytes_.length()) >= 0);
    }

    // The socket blocks, so a write that succeeds is whole.
    void handle_write_stream(const ACE_Asynch_Write_Stream::Result& result) override
    {
        result.success() != 0 ? read() : close_unless(false);
    }

    void close_unless(bool going_on)
    {
        if (!going_on) {
            socket_.reset();
            --*open_sessions_;
        }
    }

    std::optional<descriptor> socket_;
    std::size_t* open_sessions_;
    ACE_Message_Block bytes_{sizeof(block)};
    ACE_Asynch_Read_Stream reader_;
    ACE_Asynch_Write_Stream writer_;
};

/// ACE watches a pipe of its own with `select`, which takes only low descriptors.
sockets out_of_select_range(sockets low)
{
    sockets high;
    for (const auto& each : low) {
        high.emplace_back(fcntl(each.get(), F_DUPFD_CLOEXEC, FD_SETSIZE));
    }
    return high;
}

} // namespace

void ace_proactor(sockets accepted)
{
    accepted = out_of_select_range(std::move(accepted));
    // ACE logs its set-up, and a race with its own pipe when it closes. Failures are checked here.
    ACE_LOG_MSG->priority_mask(0, ACE_Log_Msg::PROCESS);
    // Several times as fast as the callback kind, which starts a thread for each event.
    ACE_POSIX_AIOCB_Proactor implementation{accepted.size() + 1};
    ACE_Proactor proactor{&implementation};
    std::size_t open_sessions = accepted.size();
    std::deque<ace_session> sessions;
    for (auto& each : accepted) {
        sessions.emplace_back(proactor, std::move(each), open_sessions);
    }
    while (open_sessions > 0) { // NOLINT(bugprone-infinite-loop): each session counts it down.
        check(proactor.handle_events() >= 0, "ACE's event loop failed");
    }
}

} // namespace bench::echo
