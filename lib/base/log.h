#ifndef FERRY_BASE_LOG_H
#define FERRY_BASE_LOG_H

/* Tells of a decision or a fallback on stderr, if FERRY_LOG asks for that. */
void log_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
