#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/system.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

namespace act::test {
namespace {

struct copy_fixture {
    static constexpr auto program = ACT_SAMPLES_DIR "/file_copy";

    static std::string contents(const std::filesystem::path& path)
    {
        return (std::ostringstream{} << std::ifstream{path}.rdbuf()).str();
    }

    static process_result copy(const std::string& from, const std::string& to)
    {
        return run_process({program, from, to});
    }

    static void check_refused(const process_result& copied, const std::string& reason)
    {
        CHECK(copied.exit_code == 1);
        CHECK_THAT(copied.err, contains(reason));
        CHECK(std::ranges::count(copied.err, '\n') == 1);
    }

    copy_fixture() { std::ofstream{source} << "precious"; }

    temporary_folder folder;
    std::filesystem::path source = folder.path() / "source";
    std::filesystem::path target = folder.path() / "target";
};

TEST_CASE_METHOD(copy_fixture, "file_copy: replaces the target with an exact copy")
{
    std::string bytes(GENERATE(0U, 1U, 1U << 18, 9'000'001U), '\0');
    std::ranges::generate(bytes, [random = std::minstd_rand{}]() mutable { return random(); });
    std::ofstream{source} << bytes;
    for (const char* const back_end : {"--no-ring=false", "--no-ring"}) {
        std::ofstream{target} << "what was here before";
        const process_result copied = run_process({program, back_end, source, target});
        CHECK(copied.exit_code == 0);
        CHECK(copied.err.empty());
        CHECK((contents(target) == bytes));
    }
}

TEST_CASE_METHOD(copy_fixture, "file_copy: copies a file that claims to be empty")
{
    CHECK(copy("/proc/version", target).exit_code == 0);
    CHECK(contents(target) == contents("/proc/version"));
}

TEST_CASE_METHOD(copy_fixture, "file_copy: a private file stays private")
{
    permissions(source, std::filesystem::perms::owner_read);
    CHECK(copy(source, target).exit_code == 0);
    CHECK(status(target).permissions() == std::filesystem::perms::owner_read);
}

TEST_CASE_METHOD(copy_fixture, "file_copy: never destroys its source")
{
    create_hard_link(source, folder.path() / "hard");
    create_symlink(source, folder.path() / "soft");
    for (const char* const alias : {"source", "./source", "hard", "soft"}) {
        check_refused(copy(source, folder.path() / alias), "are the same file");
        check_refused(copy(folder.path() / alias, source), "are the same file");
    }
    CHECK(contents(source) == "precious");
}

TEST_CASE_METHOD(copy_fixture, "file_copy: says in one line what is wrong")
{
    REQUIRE(mkfifo((folder.path() / "pipe").c_str(), 0600) == 0);
    check_refused(copy(folder.path() / "missing", target), "missing': No such file");
    check_refused(copy(folder.path(), target), "is a directory");
    check_refused(copy("/dev/zero", target), "not a regular file");
    check_refused(copy(folder.path() / "pipe", target), "cannot open");
    CHECK_FALSE(exists(target));
    check_refused(copy(source, folder.path()), "Is a directory");
    resize_file(source, 9'000'000);
    check_refused(copy(source, "/dev/full"), "No space left on device");
    check_refused(run_process({program, "--no-ring", source, "/dev/full"}),
                  "No space left on device");

    CHECK_THAT(run_process({program, source}).err, contains("TARGET is required"));
    CHECK_THAT(run_process({program, source, target, "more"}).err, contains("unexpected 'more'"));
}

TEST_CASE_METHOD(copy_fixture, "file_copy: shows progress on a terminal")
{
    int screen = -1;
    int terminal = -1;
    REQUIRE(openpty(&screen, &terminal, nullptr, nullptr, nullptr) == 0);
    const process_result copied = run_forked([&] {
        dup2(terminal, STDERR_FILENO);
        execl(program, program, source.c_str(), target.c_str(), nullptr);
    });
    close(terminal);
    std::string shown;
    for (char next = 0; read(screen, &next, 1) == 1;) {
        shown += next;
    }
    close(screen);
    CHECK(copied.exit_code == 0);
    CHECK_THAT(shown, contains("8 of 8 bytes"));
}

} // namespace
} // namespace act::test
