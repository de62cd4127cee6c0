#include "app/remote/connection.h"

#include <unistd.h>

#include "app/remote/testbed.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace headroom {

Connection::Connection(const Address& address, Progress& progress)
    : progress_(progress),
      shell_(address, progress),
      channel_(shell_.become(
          {deploy(shell_, progress), agent_argument, std::to_string(target_patience_s())})) {
  channel_.set_timeouts(target_patience_s(), target_patience_s());
  const Json greeting = await_answer({});
  cache_ = greeting.at("cache").get<std::string>();
  workspace_ = greeting.at("workspace").get<std::string>();
  heartbeat_.emplace(target_patience_s(), [this] { channel_.send({{"alive", true}}); });
}

void Connection::give_up() {
  is_lost_ = true;
  throw shell_.lost("lost the connection to");
}

void Connection::tell(const Json& message, std::string_view bytes) {
  if (is_lost_ || !channel_.send(message, bytes)) give_up();
}

Json Connection::ask(const std::string& question, Json details, const Listener& listener) {
  details["ask"] = question;
  tell(details);
  return await_answer(listener);
}

Json Connection::await_answer(const Listener& listener) {
  for (int64_t heard_ns = now_ns(); now_ns() - heard_ns < to_ns(target_patience_s());) {
    if (interrupting_signal() != 0 && !workspace_.empty() && !std::exchange(has_interrupted_, true))
      tell({{"interrupt", true}});
    const bool has_come = channel_.wait(0.1);
    if (relays_errors_) write_all(STDERR_FILENO, "standard error", shell_.read_errors());
    if (!has_come) continue;
    std::optional<Json> message = channel_.receive();
    if (!message) break;
    if (message->contains("error")) {
      const Error error = error_from(message->at("error"));
      if (is_lost_ = message->at("is_ending") == true && interrupting_signal() == 0; is_lost_)
        throw MachineLost("{}", error.what());
      throw Error(error);
    }
    put_in_our_terms(*message);
    if (message->contains("answer")) return std::move(message->at("answer"));
    if (message->contains("note")) {
      progress_.note(message->at("note").get<std::string>());
    } else if (message->contains("activity")) {
      const Json& fraction = message->at("fraction");
      progress_.update(message->at("activity").get<std::string>(),
                       fraction.is_null() ? Number() : fraction.get<double>());
    } else if (listener && !message->contains("alive")) {
      // The rest of the answer would otherwise be taken for that of the next question.
      is_lost_ = true;
      listener(*message, channel_.bytes());
      is_lost_ = false;
    }
    heard_ns = now_ns();
  }
  give_up();
}

Error Connection::error_from(const Json& packed) const {
  const Error error = unpack_error(packed);
  if (error.code() != ExitCode::interrupted)
    return {error.code(), fmt::format("on {}: {}", name(), in_our_terms(error.what()))};
  return interrupting_signal() != 0 ? error : MachineError("Headroom was stopped on {}", name());
}

std::string Connection::in_our_terms(std::string text) const {
  if (!contains(text, cache_.native())) return text;
  for (const auto& [theirs, ours] : names_) text = replace_all(std::move(text), theirs, ours);
  return text;
}

void Connection::put_in_our_terms(Json& json) const {
  if (json.is_string()) json = in_our_terms(std::move(json.get_ref<std::string&>()));
  if (!json.is_structured()) return;
  for (Json& item : json) put_in_our_terms(item);
}

}  // namespace headroom
