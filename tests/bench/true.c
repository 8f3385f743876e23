/* The program that the exec workload starts. It is static, so that no loader's work is counted. */
int main(void)
{
	return 0;
}
