/* Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

enum {
	EXIT_USAGE = 2, /* but for `run`, whose own failures are all 125 */
};

int command_run(int argc, char **argv);
int command_supervise(int argc, char **argv); /* only for the daemon's door */
int command_check(int argc, char **argv);
int command_profiles(int argc, char **argv);
int command_test(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_learn(int argc, char **argv);
int command_report(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_fields(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_daemon(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_top(int argc, char **argv);
int command_events(int argc, char **argv);
int command_why(int argc, char **argv);
int command_hook(int argc, char **argv);
int command_level(int argc, char **argv); /* tighten, isolate, freeze, kill and release */
int command_approve(int argc, char **argv);
int command_allow(int argc, char **argv);
int command_save(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_disarm(int argc, char **argv);
int command_await(int argc, char **argv);
