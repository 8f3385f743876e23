#include "base/digest.h"
#include "base/table.h"
#include "container/databases.h"

/* All in the byte order of the machine that wrote it. */
struct page_head {
	uint64_t id;
	uint16_t flags, count;
	uint32_t overflow;
};

struct bucket_head {
	uint64_t root; /* 0 if its only page follows */
	uint64_t sequence;
};

struct meta {
	uint32_t magic, version, page_bytes, flags;
	struct bucket_head top;
	uint64_t free_list, pages, transaction, checksum;
};

/* `at` counts from the element itself. */
struct branch {
	uint32_t at, key_bytes;
	uint64_t page;
};

struct leaf {
	uint32_t flags, at, key_bytes, value_bytes;
};

enum {
	PAGE_BRANCH = 1,
	PAGE_LEAF = 2,
	DEPTH_MOST = 32,
};

#define BOLT_MAGIC 0xED0CDAEDU

/* Empty unless it lies wholly inside. */
static struct str part(struct str bytes, uint64_t at, uint64_t len)
{
	return at <= bytes.len && len <= bytes.len - at ? str_slice(bytes, at, at + len) : str_of("");
}

static bool fetch(struct str bytes, uint64_t at, void *object, size_t size)
{
	const struct str found = part(bytes, at, size);

	memset(object, 0, size);
	memcpy(object, found.data, found.len);
	return found.len;
}

static bool fetch_meta(struct str file, uint64_t at, struct meta *meta)
{
	return fetch(file, at + sizeof(struct page_head), meta, sizeof(*meta)) && meta->magic == BOLT_MAGIC &&
	       meta->page_bytes &&
	       meta->checksum ==
		       digest_of(part(KEY_OF(*meta), 0, offsetof(struct meta, checksum)), DIGEST_START);
}

/* To the end of the file, as a page may overflow into the next. */
static struct str page_at(struct str file, const struct meta *meta, uint64_t page)
{
	return page < file.len / meta->page_bytes ? str_slice(file, page * meta->page_bytes, file.len)
						  : str_of("");
}

static bool is_after(struct str a, struct str b)
{
	const int order = memcmp(a.data, b.data, MIN(a.len, b.len));

	return order ? order > 0 : a.len > b.len;
}

static uint64_t child_for(struct str page, uint16_t count, struct str key)
{
	uint64_t child = 0;
	struct branch branch;

	for (uint64_t i = 0, at = sizeof(struct page_head); i < count; i++, at += sizeof(branch)) {
		if (!fetch(page, at, &branch, sizeof(branch)) ||
		    (i && is_after(part(page, at + branch.at, branch.key_bytes), key)))
			break;
		child = branch.page;
	}
	return child;
}

static struct str value_in(struct str page, uint16_t count, struct str key)
{
	struct leaf leaf;

	for (uint64_t i = 0, at = sizeof(struct page_head); i < count; i++, at += sizeof(leaf))
		if (fetch(page, at, &leaf, sizeof(leaf)) &&
		    str_equal(part(page, at + leaf.at, leaf.key_bytes), key))
			return part(page, at + leaf.at + leaf.key_bytes, leaf.value_bytes);
	return str_of("");
}

static struct str look_up(struct str file, const struct meta *meta, struct str bucket, struct str key)
{
	struct bucket_head top;
	struct page_head head;

	if (!fetch(bucket, 0, &top, sizeof(top)))
		return str_of("");

	struct str page =
		top.root ? page_at(file, meta, top.root) : str_slice(bucket, sizeof(top), bucket.len);

	for (int depth = 0;
	     fetch(page, 0, &head, sizeof(head)) && head.flags == PAGE_BRANCH && depth < DEPTH_MOST; depth++)
		page = page_at(file, meta, child_for(page, head.count, key));
	return head.flags == PAGE_LEAF ? value_in(page, head.count, key) : str_of("");
}

bool bolt_find(struct str file, const char *const *keys, struct buf *value)
{
	struct meta meta, other;

	if (!fetch_meta(file, 0, &meta))
		return false;
	if (fetch_meta(file, meta.page_bytes, &other) && other.transaction > meta.transaction)
		meta = other;

	struct str found = KEY_OF(meta.top);

	for (; *keys; keys++)
		found = look_up(file, &meta, found, str_of(*keys));
	buf_add_str(value, found);
	return found.len;
}
