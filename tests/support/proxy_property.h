/* What must hold of the relay's reading of any bytes. The property test and the fuzzer share it. */
#pragma once

#include "proxy/http.h"

static inline size_t proxy_count_lines(struct str head, const char *start)
{
	size_t count = 0;

	for (size_t i = 1; i + strlen(start) <= head.len; i++)
		count += head.data[i - 1] == '\n' && strncasecmp(head.data + i, start, strlen(start)) == 0;
	return count;
}

/* The body ends at the same byte, however it is cut into reads. */
static inline bool proxy_body_is_steady(struct http_body body, struct str rest)
{
	struct http_body bytewise = body;
	size_t taken = 0;

	for (size_t i = 0; i < rest.len; i++)
		taken += http_take_body(&bytewise, str_slice(rest, i, i + 1));
	return http_take_body(&body, rest) == taken && body.state == bytewise.state;
}

/* NULL, or what does not hold. `is_passed` tells whether the bytes began with a request. */
static inline const char *proxy_property_fault(struct str bytes, bool *is_passed)
{
	AUTO(buf_free) struct buf once = { 0 };
	AUTO(buf_free) struct buf twice = { 0 };
	AUTO(buf_free) struct buf response = { 0 };
	const ssize_t len = http_head_length(bytes);
	const struct str head = str_slice(bytes, 0, len > 0 ? (size_t)len : 0);
	struct http_request first;
	struct http_request second;

	if (http_pass_response(head, true, &response) &&
	    proxy_count_lines(buf_str(&response), "Content-Length:") != 1)
		return "a response keeps its body";
	*is_passed = len > 0 && !http_read_request(head, &first, &once);
	if (!*is_passed)
		return NULL;
	buf_add_text(&once, "\r\n");

	const struct str sent = buf_str(&once);

	if (sent.len <= HTTP_HEAD_MOST && http_head_length(sent) != (ssize_t)sent.len)
		return "the proxy gets more or less than one head";
	if (proxy_count_lines(sent, "Host:") != 1 || proxy_count_lines(sent, "Proxy-Authorization:") ||
	    proxy_count_lines(sent, "Content-Length:") + proxy_count_lines(sent, "Transfer-Encoding:") > 1)
		return "a header leaves the host or the end in doubt";
	if (http_read_request(sent, &second, &twice) ||
	    !str_equal(buf_str(&twice), str_slice(sent, 0, sent.len - 2)) ||
	    strcmp(first.target.name, second.target.name) != 0 || first.target.port != second.target.port ||
	    first.target.address.high != second.target.address.high ||
	    first.target.address.low != second.target.address.low)
		return "what the proxy gets reads otherwise than what was judged";
	return proxy_body_is_steady(first.body, str_slice(bytes, head.len, bytes.len))
		       ? NULL
		       : "the body's end moves";
}
