// SPDX-License-Identifier: MIT
#include "firmware.h"

static uint32_t logged;

static void put_char(char letter)
{
	mailbox.log[logged++ % REFNPU_LOG_BYTES] = letter;
}

static void put_number(uint32_t number)
{
	uint32_t unit = 1;

	while (number / unit >= 10)
		unit *= 10;
	for (; unit; unit /= 10)
		put_char('0' + number / unit % 10);
}

void log_line(const char *format, uint32_t first, uint32_t second, uint32_t third)
{
	for (; *format; format++) {
		if (*format != '#') {
			put_char(*format);
			continue;
		}
		put_number(first);
		first = second;
		second = third;
	}
	put_char('\n');
	fence();
	mailbox.logged = logged;
}
