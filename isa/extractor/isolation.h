// Asks questions in child processes, because LLVM exits, crashes or hangs on what it dislikes.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <vector>

using namespace llvm;

using Row = std::vector<int>;
using Rows = std::vector<Row>;

[[noreturn]] inline void fail(const Twine &Message) {
  errs() << Message << "\n";
  _exit(1);
}

inline void sendRows(const Rows &Answer, FILE *Out) {
  size_t Count = Answer.size();
  fwrite(&Count, sizeof Count, 1, Out);
  for (const Row &R : Answer) {
    size_t Size = R.size();
    fwrite(&Size, sizeof Size, 1, Out);
    fwrite(R.data(), sizeof(int), Size, Out);
  }
  fflush(Out);
}

inline std::optional<Rows> receiveRows(FILE *In) {
  size_t Count, Size;
  if (fread(&Count, sizeof Count, 1, In) != 1)
    return std::nullopt;
  Rows Answer;
  while (Answer.size() < Count)
    if (fread(&Size, sizeof Size, 1, In) != 1 || fread(Answer.emplace_back(Size).data(), sizeof(int), Size, In) != Size)
      return std::nullopt;
  return Answer;
}

// The answers to questions 0 to `Count` - 1. A question that ends the child has none, and a new child takes the rest.
inline std::vector<std::optional<Rows>> askEach(size_t Count, function_ref<Rows(size_t)> Ask, int CpuSeconds = 60) {
  std::vector<std::optional<Rows>> Answers;
  while (Answers.size() < Count) {
    int Pipe[2];
    pid_t Child = pipe(Pipe) == 0 ? fork() : -1;
    if (Child < 0)
      fail("cannot start a child process");
    if (Child == 0) {
      rlimit NoCore{0, 0};
      setrlimit(RLIMIT_CORE, &NoCore);
      for (int Stream : {STDOUT_FILENO, STDERR_FILENO})
        dup2(open("/dev/null", O_WRONLY), Stream);
      FILE *Out = fdopen(Pipe[1], "w");
      for (size_t I = Answers.size(); I < Count; ++I) {
        itimerval Limit{{0, 0}, {CpuSeconds, 0}};
        setitimer(ITIMER_VIRTUAL, &Limit, nullptr);
        sendRows(Ask(I), Out);
      }
      _exit(0);
    }
    close(Pipe[1]);
    FILE *In = fdopen(Pipe[0], "r");
    do
      Answers.push_back(receiveRows(In));
    while (Answers.back() && Answers.size() < Count);
    fclose(In);
    waitpid(Child, nullptr, 0);
  }
  return Answers;
}

inline std::optional<Rows> isolated(function_ref<Rows()> Ask, int CpuSeconds = 60) {
  return askEach(1, [&](size_t) { return Ask(); }, CpuSeconds)[0];
}
