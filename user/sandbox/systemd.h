/* A connection to the machine's systemd, through a library that is loaded on first use. */
#pragma once

#include "exporters/library.h"

#include <systemd/sd-bus.h>

#define SYSTEMD "org.freedesktop.systemd1"
#define SYSTEMD_OBJECT "/org/freedesktop/systemd1"

enum {
	SYSTEMD_PATIENCE_MS = 10000,
};

/* clang-format off */
#define BUS_FUNCTIONS(F) \
	F(sd_bus_call) F(sd_bus_call_method) F(sd_bus_close_unref) F(sd_bus_get_fd) F(sd_bus_get_property_trivial) \
	F(sd_bus_message_append) F(sd_bus_message_close_container) F(sd_bus_message_new_method_call) \
	F(sd_bus_message_open_container) F(sd_bus_message_unref) F(sd_bus_new) F(sd_bus_path_encode) \
	F(sd_bus_set_address) F(sd_bus_set_method_call_timeout) F(sd_bus_start)
/* clang-format on */

/* Filled by systemd_connect(). */
extern struct systemd_functions {
	BUS_FUNCTIONS(LIBRARY_MEMBER)
} systemd;

/* 0 or a negative errno. The bus has to be closed either way. */
int systemd_connect(sd_bus **bus);
void systemd_close(sd_bus **bus);
