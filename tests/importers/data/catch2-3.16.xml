<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="sums" rng-seed="3026012701" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="sums" filename="sums.cpp" line="12">
    <BenchmarkResults name="small" samples="10" resamples="100" iterations="282" clockResolution="33.993" estimatedDuration="338400">
      <!-- All values in nano seconds -->
      <mean value="140.384" lowerBound="140.263" upperBound="140.619" ci="0.95"/>
      <standardDeviation value="0.342573" lowerBound="0.0288632" upperBound="0.566747" ci="0.95"/>
      <outliers variance="0.09" lowMild="1" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <BenchmarkResults name="a name that is far too long for the first column of the table 100" samples="10" resamples="100" iterations="1" clockResolution="33.993" estimatedDuration="1.83096e+06">
      <!-- All values in nano seconds -->
      <mean value="128075" lowerBound="125754" upperBound="131989" ci="0.95"/>
      <standardDeviation value="4959.15" lowerBound="2354.25" upperBound="7271.26" ci="0.95"/>
      <outliers variance="0.09" lowMild="0" lowSevere="0" highMild="0" highSevere="2"/>
    </BenchmarkResults>
    <Section name="again" filename="sums.cpp" line="15">
      <BenchmarkResults name="small" samples="10" resamples="100" iterations="32" clockResolution="33.993" estimatedDuration="343360">
        <!-- All values in nano seconds -->
        <mean value="1356.46" lowerBound="1320.49" upperBound="1497.97" ci="0.95"/>
        <standardDeviation value="106.543" lowerBound="1.0342" upperBound="173.412" ci="0.95"/>
        <outliers variance="0.189869" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="after a log" samples="10" resamples="100" iterations="1769" clockResolution="33.993" estimatedDuration="336110">
        <!-- All values in nano seconds -->
        <mean value="18.8942" lowerBound="18.8597" upperBound="18.9921" ci="0.95"/>
        <standardDeviation value="0.107564" lowerBound="0.00366176" upperBound="0.15327" ci="0.95"/>
        <outliers variance="0.09" lowMild="0" lowSevere="0" highMild="0" highSevere="2"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="true" skips="0">
      <StdOut>
1 2 3 ms
      </StdOut>
    </OverallResult>
  </TestCase>
  <TestCase name="others, under a title that is so long that the console has to wrap it over two lines" filename="sums.cpp" line="17">
    <BenchmarkResults name="small" samples="10" resamples="100" iterations="683" clockResolution="33.993" estimatedDuration="334670">
      <!-- All values in nano seconds -->
      <mean value="20.2108" lowerBound="20.1786" upperBound="20.3107" ci="0.95"/>
      <standardDeviation value="0.097452" lowerBound="0.0171347" upperBound="0.162571" ci="0.95"/>
      <outliers variance="0.09" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <BenchmarkResults name="throws">
      <failed message="no device"/>
    </BenchmarkResults>
    <Exception filename="sums.cpp" line="17">
      no device
    </Exception>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <OverallResults successes="0" failures="1" expectedFailures="0" skips="0"/>
  <OverallResultsCases successes="1" failures="1" expectedFailures="0" skips="0"/>
</Catch2TestRun>
