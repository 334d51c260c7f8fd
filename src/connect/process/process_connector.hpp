#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "connect/process/session.hpp"
#include "connect/registry.hpp"

namespace hw::connect {

/// Starts a connector and asks what it declares. The answer is checked, and is for `process_connector`.
Message ask_spec(const std::string& name, const ProcessSpec& process);

ConnectorType process_connector(const std::string& name, const std::string& package, const Message& spec,
                                const ProcessSpec& process);

/// A connector in a child process, which starts at the first request, and again after a crash.
class ProcessConnector : public Connector {
 public:
  ProcessConnector(Peer peer, const Options& options);
  ~ProcessConnector() override;

  Columns describe(duck::Connection& duck, const ReadRequest& request) override;
  Scan read(duck::Connection& duck, const ReadRequest& request) override;
  std::optional<Hash> version(duck::Connection& duck, const ReadRequest& request) override;
  std::optional<Columns> describe_destination(duck::Connection& duck, const project::SinkSpec& sink,
                                              const Columns& offered) override;
  void write(duck::Connection& duck, const WriteRequest& request) override;
  void drop(duck::Connection& duck, const std::string& entity) override;

  /// Starts the process and sends `open`, unless that is done.
  void open();

  /// How the acceptance suite makes a request go wrong while the process is at work on it.
  struct Interference {
    /// Is given a write's staged file, and names one more to follow it.
    std::function<std::filesystem::path(const std::filesystem::path&)> add_file;
    Cancel cancel;
  };
  void interfere(Interference interference) { interference_ = std::move(interference); }

 private:
  /// `use` reads the result. Whatever it finds missing or mistyped there is a breach of the protocol.
  template <class Use>
  auto call(const std::string& method, const Message& params, Use use);
  [[nodiscard]] std::optional<Hash> version_in(const Message& result, const ReadRequest& request) const;

  Peer peer_;
  std::unique_ptr<const Options> options_;
  std::unique_ptr<Session> session_;
  Interference interference_;
};

}  // namespace hw::connect
