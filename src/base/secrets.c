// SPDX-License-Identifier: MIT
#include "base/secrets.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/units.h"

#define MAX_SECRET_SIZE (256 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int read_secret(const char *path, char **ret)
{
	AUTO(close_file) FILE *file = path ? fopen(path, "re") : NULL;
	const char *text;
	size_t size;

	if (!file)
		return path ? log_errno(negative_errno(), "cannot read %s", path) : 0;
	*ret = calloc(1, MAX_SECRET_SIZE + 1);
	if (!*ret)
		return log_oom();
	size = fread(*ret, 1, MAX_SECRET_SIZE, file);
	if (ferror(file))
		return log_errno(negative_errno(), "cannot read %s", path);
	if (!feof(file) || strlen(*ret) != size)
		return log_error(-EINVAL, "%s is not text of up to %s; check the path", path,
				 format_size(MAX_SECRET_SIZE).text);
	text = after_prefix(*ret, BYTE_ORDER_MARK);
	if (text)
		memmove(*ret, text, strlen(text) + 1);
	return 0;
}

int read_token(const char *path, char **ret)
{
	int err = read_secret(path, ret);
	const char *blanks = " \t\r\n", *token;
	size_t length = 0;

	if (err || !*ret)
		return err;
	token = *ret + strspn(*ret, blanks);
	while (isascii(token[length]) && isgraph(token[length]))
		length++;
	if (!length || token[length + strspn(token + length, blanks)])
		return -EILSEQ;
	memmove(*ret, token, length);
	(*ret)[length] = '\0';
	return 0;
}

void warn_of_public_token(const char *path)
{
	struct stat status;

	if (path && stat(path, &status) == 0 && status.st_mode & S_IROTH)
		log_warning("every user can read the token in %s; run 'chmod o-r' on it", path);
}
