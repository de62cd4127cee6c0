// What differs between Fast DDS 2 and 3, and a type whose samples are bytes.
#pragma once

#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/publisher/qos/DataWriterQos.hpp>
#include <fastdds/dds/topic/TopicDataType.hpp>
#include <string>
#include <string_view>

#include "headroom/dds_plugin.h"

namespace headroom::dds {

namespace fast = eprosima::fastdds::dds;

// What is written is viewed, and what is read is kept.
struct Payload {
  std::string_view outgoing;
  std::string incoming;
};

template <typename Serialized>
bool copy_out(const void* data, Serialized& serialized) {
  const std::string_view bytes = static_cast<const Payload*>(data)->outgoing;
  if (bytes.size() > serialized.max_size) return false;
  std::memcpy(serialized.data, bytes.data(), bytes.size());
  serialized.length = static_cast<uint32_t>(bytes.size());
  serialized.encapsulation = CDR_LE;
  return true;
}

template <typename Serialized>
bool copy_in(const Serialized& serialized, void* data) {
  static_cast<Payload*>(data)->incoming.assign(reinterpret_cast<const char*>(serialized.data),
                                               serialized.length);
  return true;
}

inline uint32_t outgoing_size(const void* data) {
  return static_cast<uint32_t>(static_cast<const Payload*>(data)->outgoing.size());
}

inline constexpr uint32_t first_payload_bytes = 256;

// NOLINTBEGIN(readability-identifier-naming)
#if __has_include(<fastdds/config.hpp>)
namespace rtps = eprosima::fastdds::rtps;
using Duration = fast::Duration_t;
inline bool succeeded(fast::ReturnCode_t code) { return code == fast::RETCODE_OK; }
inline Duration& heartbeat_period(fast::DataWriterQos& qos) {
  return qos.reliable_writer_qos().times.heartbeat_period;
}

struct BytesType : fast::TopicDataType {
  explicit BytesType(const char* name) {
    set_name(name);
    max_serialized_type_size = first_payload_bytes;
  }
  bool serialize(const void* data, rtps::SerializedPayload_t& serialized,
                 fast::DataRepresentationId_t /*representation*/) override {
    return copy_out(data, serialized);
  }
  bool deserialize(rtps::SerializedPayload_t& serialized, void* data) override {
    return copy_in(serialized, data);
  }
  uint32_t calculate_serialized_size(const void* data,
                                     fast::DataRepresentationId_t /*representation*/) override {
    return outgoing_size(data);
  }
  void* create_data() override { return new Payload; }
  void delete_data(void* data) override { delete static_cast<Payload*>(data); }
  bool compute_key(rtps::SerializedPayload_t& /*serialized*/, rtps::InstanceHandle_t& /*key*/,
                   bool /*md5*/) override {
    return false;
  }
  bool compute_key(const void* /*data*/, rtps::InstanceHandle_t& /*key*/, bool /*md5*/) override {
    return false;
  }
};
#else
namespace rtps = eprosima::fastrtps::rtps;
using Duration = eprosima::fastrtps::Duration_t;
inline bool succeeded(bool written) { return written; }
inline bool succeeded(const ReturnCode_t& code) { return code == ReturnCode_t::RETCODE_OK; }
inline Duration& heartbeat_period(fast::DataWriterQos& qos) {
  return qos.reliable_writer_qos().times.heartbeatPeriod;
}

struct BytesType : fast::TopicDataType {
  explicit BytesType(const char* name) {
    setName(name);
    m_typeSize = first_payload_bytes;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }
  bool serialize(void* data, rtps::SerializedPayload_t* serialized) override {
    return copy_out(data, *serialized);
  }
  bool deserialize(rtps::SerializedPayload_t* serialized, void* data) override {
    return copy_in(*serialized, data);
  }
  std::function<uint32_t()> getSerializedSizeProvider(void* data) override {
    return [data] { return outgoing_size(data); };
  }
  void* createData() override { return new Payload; }
  void deleteData(void* data) override { delete static_cast<Payload*>(data); }
  bool getKey(void* /*data*/, rtps::InstanceHandle_t* /*key*/, bool /*md5*/) override {
    return false;
  }
};
#endif
// NOLINTEND(readability-identifier-naming)

inline Duration milliseconds(int count) {
  return {count / 1000, static_cast<uint32_t>(count % 1000) * 1'000'000};
}

inline HeadroomGuid plain(const rtps::GUID_t& guid) {
  HeadroomGuid bytes;
  std::memcpy(bytes.bytes, guid.guidPrefix.value, 12);
  std::memcpy(bytes.bytes + 12, guid.entityId.value, 4);
  return bytes;
}

inline rtps::GUID_t native(const HeadroomGuid& bytes) {
  rtps::GUID_t guid;
  std::memcpy(guid.guidPrefix.value, bytes.bytes, 12);
  std::memcpy(guid.entityId.value, bytes.bytes + 12, 4);
  return guid;
}

}  // namespace headroom::dds
